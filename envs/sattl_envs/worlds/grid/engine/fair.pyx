"""Maps for any formula that are fair to an agent which is shown one task at a time.

An entry is a pose in which a task can begin on a clean run: the start, and wherever the task before
it can be cleanly completed. From every entry, a clean route must lead along the task that is shown.

The builder scatters scenery, then looks for an entry with no such route and carves one, until none is
left. Each cell keeps the set of letters that the routes carved across it still allow, so a later route
may repaint a cell but never breaks an earlier one. If a route cannot be carved it starts again, with
less scenery as the attempts go by.

Some formulas have no fair map, such as `F(a & X b)` for an agent that turns. A `lenient` shape's map is done as soon
as any clean run finishes. Until then its routes are carved from the entry that was found last.
"""

from libc.stdint cimport int16_t, int32_t, uint8_t, uint64_t
from libc.string cimport memset

from sattl_envs.worlds.grid.engine.board cimport (
    ADVANCE, FAIL, FINISH, MAX_AREA, MAX_LETTERS, VIOLATION, WALL, Board, State, begins_task, below, moved,
    offset, random_cell, within,
)
from sattl_envs.worlds.grid.engine.layouts cimport Tiles, clear, distractor_tiles, find_path, scatter, tiles_of


cdef enum:
    FAIR = -1
    TOO_LONG = -2
    ATTEMPTS_PER_THINNING = 8


cdef bint lay_fair(Board* board, int32_t attempts, int32_t* scratch) noexcept nogil:
    """`scratch` holds three numbers per pose and state. Returns whether a fair map was built."""
    cdef uint64_t allowed[MAX_AREA]
    cdef int32_t attempt, entry, poses = 4 * board.stride * board.stride
    for attempt in range(attempts):
        lay_scenery(board, allowed, min(attempt // ATTEMPTS_PER_THINNING, 16))
        for _ in range(poses):
            entry = find_unfair_entry(board, scratch)
            if entry == FAIR:
                return True
            if entry == TOO_LONG or not carve(board, allowed, &board.states[entry // poses], entry % poses):
                break
    return False


cdef void lay_scenery(Board* board, uint64_t* allowed, int32_t thinning) noexcept nogil:
    cdef Tiles tiles
    cdef int32_t letter, cell
    cdef uint64_t letters = ~(<uint64_t> 0) >> (63 - board.shape.slots)
    clear(board)
    for cell in range(board.stride * board.stride):
        allowed[cell] = letters
    if board.states[0].crossed:
        narrow(board, allowed, board.episode.cell, board.states[0].crossed)
    for letter in range(1, board.shape.slots + 1):  # the goals of every option, shown or not
        if board.shape.goals >> letter & 1 and thinning < 8:
            for _ in range(8):
                cell = random_cell(board)
                if allowed[cell] == letters and cell != board.episode.cell:
                    narrow(board, allowed, cell, (<uint64_t> 1) << letter)
                    break
    tiles_of(board, board.shape.hazards, &tiles)
    scatter(board, within(board.episode, board.layout.hazards) >> thinning, &tiles, NULL, board.layout.tries)
    distractor_tiles(board, 0, &tiles)
    scatter(board, within(board.episode, board.layout.distractors), &tiles, NULL, board.layout.tries)
    tiles_of(board, board.shape.paving, &tiles)
    scatter(board, board.layout.paving >> thinning, &tiles, NULL, board.layout.tries)


cdef inline int32_t letter_at(Board* board, int32_t cell) noexcept nogil:
    return board.episode.letter_of[board.grid[cell]]


cdef inline bint has(Board* board, uint64_t letters, int32_t cell) noexcept nogil:
    return letters >> letter_at(board, cell) & 1


cdef int32_t find_unfair_entry(Board* board, int32_t* scratch) noexcept nogil:
    """Search the clean runs breadth first. A node is state * poses + pose."""
    cdef int32_t poses = 4 * board.stride * board.stride, nodes = poses * board.shape.states
    cdef int32_t* arrival = scratch  # 1 + the fewest steps to each node, or 0
    cdef int32_t* checked = scratch + nodes
    cdef int32_t* queue = scratch + 2 * nodes
    cdef int32_t node, after, pose, action, letter, outcome, unfair = TOO_LONG, head = 0, tail = 1
    cdef bint accepts, in_time = False
    cdef const State* state
    memset(scratch, 0, 2 * nodes * sizeof(int32_t))
    queue[0] = 4 * board.episode.cell + board.episode.heading
    arrival[queue[0]] = 1
    if not has_route(board, board.states, queue[0]):
        unfair = queue[0]
        if not board.shape.lenient:
            return unfair
    while head < tail:
        node = queue[head]
        head += 1
        state = &board.states[board.states[node // poses].jumped]
        for action in range(4 - board.turns):
            pose = moved(board.grid, board.stride, board.turns, node % poses, action)
            letter = letter_at(board, pose >> 2)
            after = state.successor[letter] * poses + pose
            outcome = state.outcome[letter]
            accepts = board.shape.is_infinite and outcome == ADVANCE
            if accepts or outcome == FINISH or state.outcome[MAX_LETTERS + letter] == FINISH or not state.reached:
                in_time |= arrival[node] <= board.layout.horizon
            if outcome == FINISH or outcome == VIOLATION or outcome == FAIL:
                continue
            if begins_task(outcome) and not checked[after]:
                checked[after] = True
                if not has_route(board, &board.states[state.successor[letter]], pose):
                    unfair = after
            if unfair != TOO_LONG and not board.shape.lenient:
                return unfair
            if not arrival[after]:
                arrival[after] = arrival[node] + 1
                queue[tail] = after
                tail += 1
    return FAIR if in_time else unfair


cdef bint has_route(Board* board, const State* state, int32_t start) noexcept nogil:
    """Whether the shown task can be cleanly completed from a pose."""
    cdef uint8_t seen[4 * MAX_AREA]
    cdef int16_t queue[4 * MAX_AREA]
    cdef int32_t pose, action, head = 0, tail = 1
    memset(seen, 0, 4 * board.stride * board.stride)
    queue[0] = start
    while head < tail:
        for action in range(4 - board.turns):
            pose = moved(board.grid, board.stride, board.turns, queue[head], action)
            if has(board, state.reached, pose >> 2):
                return True
            if has(board, state.crossed, pose >> 2):
                if head and not state.reached:  # two safe steps in a row can be repeated until the end
                    return True
                if not seen[pose]:
                    seen[pose] = True
                    queue[tail] = pose
                    tail += 1
        head += 1
    return False


cdef bint carve(Board* board, uint64_t* allowed, const State* state, int32_t pose) noexcept nogil:
    """Lay a route from a pose: to a goal that is on the map, else to a new one, else to one next door."""
    cdef uint8_t closed[MAX_AREA]
    cdef int16_t path[MAX_AREA]
    cdef uint64_t ending = state.reached or state.crossed
    cdef int32_t attempt, cell, end, index, length, here = pose >> 2, start = here
    if board.turns and not has(board, state.crossed, here):  # a turn would read this cell again
        start += offset(pose & 3, board.stride)
        if board.grid[start] == WALL:
            return False
    for attempt in range(12):
        if attempt < 2:
            end = find_letter(board, state.reached)
        elif attempt < 8:
            end = random_cell(board)
        else:
            end = start if start != here else here + offset(attempt & 3, board.stride)
        if end < 0 or end == here or board.grid[end] == WALL or not allowed[end] & ending:
            continue
        if start != here and start != end and not allowed[start] & state.crossed:
            continue
        for cell in range(board.stride * board.stride):
            closed[cell] = cell != end and (cell == here or not allowed[cell] & state.crossed)
        length = find_path(board, start, end, closed, path)
        if length:
            for index in range(0 if board.turns else 1, length - 1):
                narrow(board, allowed, path[index], state.crossed)
            narrow(board, allowed, end, ending)
            return True
    return False


cdef int32_t find_letter(Board* board, uint64_t letters) noexcept nogil:
    """A random cell that holds one of the task objects among `letters`, or -1."""
    cdef int32_t cell, found = -1, count = 0
    for cell in range(board.stride * board.stride):
        if letter_at(board, cell) and has(board, letters, cell):
            count += 1
            if below(board.episode, count) == 0:
                found = cell
    return found


cdef void narrow(Board* board, uint64_t* allowed, int32_t cell, uint64_t letters) noexcept nogil:
    """Allow only `letters` on a cell. If it must be repainted, floor comes before an object."""
    cdef Tiles tiles
    allowed[cell] &= letters
    if not has(board, allowed[cell], cell):
        tiles_of(board, allowed[cell], &tiles)
        board.grid[cell] = tiles.items[0 if allowed[cell] & 1 else below(board.episode, tiles.count)]
