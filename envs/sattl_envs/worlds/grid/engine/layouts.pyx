"""Maps for the four families of atomic task."""

from libc.stdint cimport int16_t, int32_t, uint8_t, uint64_t
from libc.stdlib cimport abs
from libc.string cimport memset

from sattl_envs.worlds.grid.engine.board cimport (
    AVOID, ESCAPE, FLOOR, FOLLOW, MAX_AREA, PADDING, WALL, Board, Episode, Layout, below, corner_cell, offset,
    random_cell, within,
)
from sattl_envs.worlds.grid.engine.walls cimport build_walls


cdef void lay_atomic(Board* board) noexcept nogil:
    clear(board)
    if board.layout.crowded:
        lay_crowded(board)
    elif board.shape.family == ESCAPE:
        lay_escape(board)
    else:
        lay_around_route(board)


cdef void lay_around_route(Board* board) noexcept nogil:
    """A clean route is reserved first, and the rest scattered."""
    cdef Episode* episode = board.episode
    cdef const Layout* layout = board.layout
    cdef bint follow = board.shape.family == FOLLOW
    cdef uint8_t reserved[MAX_AREA]
    cdef int16_t path[MAX_AREA]
    cdef int32_t length, index, area = board.stride * board.stride
    cdef Tiles goals, tiles
    memset(reserved, 0, area)
    if follow and layout.walk.most:
        length = wander(board, within(episode, layout.walk), reserved, path)
    else:
        length = find_path(board, episode.cell, other_cell(board), reserved, path)
    memset(reserved, 0, area)
    tiles_of(board, board.shape.paving, &tiles)
    for index in range(length - 1):
        reserved[path[index]] = True
        if follow:
            board.grid[path[index]] = pick(episode, &tiles)
    tiles_of(board, board.shape.goals, &goals)
    board.grid[path[length - 1]] = pick(episode, &goals)
    scatter(board, within(episode, layout.goals) - 1, &goals, NULL, False)

    if follow:
        scatter(board, layout.paving - (length - 1), &tiles, NULL, layout.tries)
    elif board.shape.family == AVOID:
        tiles_of(board, board.shape.hazards, &tiles)
        scatter(board, within(episode, layout.hazards), &tiles, reserved, layout.tries)
    distractor_tiles(board, within(episode, layout.palette) if follow else 0, &tiles)
    cdef int32_t distractors = within(episode, layout.follow_distractors if follow else layout.distractors)
    scatter(board, distractors, &tiles, NULL, layout.tries)


cdef void lay_escape(Board* board) noexcept nogil:
    """The objects to escape from cover all but the exits, which are floor."""
    cdef int32_t cell, exits = within(board.episode, board.layout.exits)
    cover(board)
    while exits:
        cell = other_cell(board)
        exits -= board.grid[cell] != FLOOR
        board.grid[cell] = FLOOR


cdef void lay_crowded(Board* board) noexcept nogil:
    """The agent, the hazards and the distractors share a corner, and no route is reserved among them.

    A distractor may be one more goal, and an escape's exits are objects.
    """
    cdef Episode* episode = board.episode
    cdef const Layout* layout = board.layout
    cdef bint follow = board.shape.family == FOLLOW
    cdef uint8_t closed[MAX_AREA]
    cdef int16_t path[MAX_AREA]
    cdef int32_t length, index, corner = layout.size - 4
    cdef Tiles goals, tiles
    episode.cell = corner_cell(board, corner)
    if board.shape.family == ESCAPE:
        cover(board)
        distractor_tiles(board, 0, &tiles)
        for _ in range(within(episode, layout.exits)):
            board.grid[other_cell(board)] = pick(episode, &tiles)
        return

    tiles_of(board, board.shape.goals, &goals)
    if follow:
        memset(closed, 0, board.stride * board.stride)
        length = wander(board, within(episode, layout.walk), closed, path)
        tiles_of(board, board.shape.paving, &tiles)
        for index in range(length):
            board.grid[path[index]] = pick(episode, &tiles if index < length - 1 else &goals)
    else:
        while not drop(board, corner_cell(board, corner + 1), &goals):
            pass
    if board.shape.family == AVOID:
        tiles_of(board, board.shape.hazards, &tiles)
        for _ in range(within(episode, layout.hazards)):
            drop(board, corner_cell(board, corner), &tiles)

    distractor_tiles(board, 0, &tiles)
    for index in range(goals.count):
        tiles.items[tiles.count + index] = goals.items[index]
    tiles.count += goals.count
    keep_some(episode, &tiles, within(episode, layout.palette) if follow else 0)
    for _ in range(within(episode, layout.follow_distractors if follow else layout.distractors)):
        drop(board, corner_cell(board, corner), &tiles)


cdef void cover(Board* board) noexcept nogil:
    """Put one of the task's hazards on every cell that is no wall."""
    cdef int32_t row, column
    cdef Tiles hazards
    tiles_of(board, board.shape.hazards, &hazards)
    for row in range(PADDING + 1, PADDING + board.layout.size - 1):
        for column in range(PADDING + 1, PADDING + board.layout.size - 1):
            if board.grid[row * board.stride + column] != WALL:
                board.grid[row * board.stride + column] = pick(board.episode, &hazards)


cdef inline bint drop(Board* board, int32_t cell, const Tiles* tiles) noexcept nogil:
    """Put an object on a cell if that is free. Returns whether it was."""
    if not is_free(board, cell, NULL):
        return False
    board.grid[cell] = pick(board.episode, tiles)
    return True


cdef void clear(Board* board) noexcept nogil:
    """Lay a map with nothing but its walls, and put the agent on it."""
    cdef int32_t row, size = board.layout.size
    cdef uint8_t* line
    memset(board.grid, board.beyond, board.stride * board.stride)
    for row in range(size):
        line = board.grid + (PADDING + row) * board.stride + PADDING
        memset(line, FLOOR if 0 < row < size - 1 else WALL, size)
        line[0] = line[size - 1] = WALL
    build_walls(board)
    board.episode.cell = random_cell(board)
    board.episode.heading = below(board.episode, 4) if board.turns else 0


cdef inline int32_t other_cell(Board* board) noexcept nogil:
    cdef int32_t cell = board.episode.cell
    while cell == board.episode.cell:
        cell = random_cell(board)
    return cell


cdef inline uint8_t pick(Episode* episode, const Tiles* tiles) noexcept nogil:
    return tiles.items[below(episode, tiles.count) if tiles.count > 1 else 0]


cdef void tiles_of(Board* board, uint64_t letters, Tiles* tiles) noexcept nogil:
    cdef int32_t letter
    tiles.count = 0
    for letter in range(board.shape.slots + 1):
        if letters >> letter & 1:
            tiles.items[tiles.count] = board.episode.tile_of[letter]
            tiles.count += 1


cdef void distractor_tiles(Board* board, int32_t kinds, Tiles* tiles) noexcept nogil:
    """The objects of the pool that the task does not name; only `kinds` of them, if that is not 0."""
    cdef int32_t index
    tiles.count = 0
    for index in range(board.distractors.count):
        tiles.items[tiles.count] = board.distractors.tiles[index]
        tiles.count += board.episode.letter_of[board.distractors.tiles[index]] == 0
    keep_some(board.episode, tiles, kinds)


cdef inline void keep_some(Episode* episode, Tiles* tiles, int32_t kinds) noexcept nogil:
    """Keep `kinds` of the tiles at random, or all of them if that is 0."""
    cdef int32_t index, other
    if 0 < kinds < tiles.count:
        for index in range(kinds):
            other = index + below(episode, tiles.count - index)
            tiles.items[index], tiles.items[other] = tiles.items[other], tiles.items[index]
        tiles.count = kinds


cdef inline bint is_free(Board* board, int32_t cell, const uint8_t* reserved) noexcept nogil:
    return (board.grid[cell] == FLOOR) & (cell != board.episode.cell) & (reserved == NULL or not reserved[cell])


cdef void scatter(Board* board, int32_t count, const Tiles* tiles, const uint8_t* reserved, bint tries) noexcept nogil:
    """Put objects on `count` free cells, or on as many as there are. With `tries`, a miss is lost.

    Walls within the map take their share of the count, so that objects lie no denser than without them.
    """
    cdef int16_t free[MAX_AREA]
    cdef int32_t index, row, column, cell, spaces = 0, walls = 0
    cdef int32_t area = (board.layout.size - 2) * (board.layout.size - 2)
    if count <= 0 or not tiles.count:
        return
    if tries:
        for _ in range(count):
            cell = corner_cell(board, board.layout.size - 2)
            if is_free(board, cell, reserved):
                board.grid[cell] = pick(board.episode, tiles)
        return
    for row in range(PADDING + 1, PADDING + board.layout.size - 1):
        for column in range(PADDING + 1, PADDING + board.layout.size - 1):
            free[spaces] = row * board.stride + column
            walls += board.grid[free[spaces]] == WALL
            spaces += is_free(board, free[spaces], reserved)
    for _ in range(min(count - count * walls // area, spaces)):
        index = below(board.episode, spaces)
        board.grid[free[index]] = pick(board.episode, tiles)
        spaces -= 1
        free[index] = free[spaces]


cdef inline int32_t open_neighbours(Board* board, int32_t cell, const uint8_t* closed, int32_t* found) noexcept nogil:
    cdef int32_t heading, count = 0
    for heading in range(4):
        found[count] = cell + offset(heading, board.stride)
        count += (board.grid[found[count]] != WALL) & (not closed[found[count]])
    return count


cdef int32_t wander(Board* board, int32_t cells, uint8_t* closed, int16_t* path) noexcept nogil:
    """A self-avoiding walk from the agent, cut short if it traps itself. Returns its length."""
    cdef int32_t options[4]
    cdef int32_t count, length = 1
    path[0] = board.episode.cell
    while length < cells:
        closed[path[length - 1]] = True
        count = open_neighbours(board, path[length - 1], closed, options)
        if not count:
            break
        path[length] = options[below(board.episode, count)]
        length += 1
    return length


cdef int32_t find_path(Board* board, int32_t start, int32_t end, uint8_t* closed, int16_t* path) noexcept nogil:
    """A random self-avoiding path that keeps off `closed`. Returns its length, or 0 if there is none.

    It is a depth-first search in which each step is the better of two random neighbours, the better
    being the nearer to `end`. It closes the cells that it tries.
    """
    cdef int32_t options[4]
    cdef int32_t count, cell, rival, length = 1
    path[0] = start
    closed[start] = True
    while length and path[length - 1] != end:
        count = open_neighbours(board, path[length - 1], closed, options)
        if not count:
            length -= 1
            continue
        cell = below(board.episode, count)
        rival = options[(cell + 1 + below(board.episode, count - 1)) % count]
        cell = options[cell]
        if distance(rival, end, board.stride) < distance(cell, end, board.stride):
            cell = rival
        closed[cell] = True
        path[length] = cell
        length += 1
    return length


cdef inline int32_t distance(int32_t cell, int32_t other, int32_t stride) noexcept nogil:
    return abs(cell // stride - other // stride) + abs(cell % stride - other % stride)
