# The records that the engine works on, and moves on a map. board.pyx derives their NumPy types.

from libc.stdint cimport int16_t, int32_t, uint8_t, uint64_t

from sattl_envs.worlds.randomness cimport next_below


cpdef enum:  # tile indices
    FLOOR, WALL, AGENT, FIRST_OBJECT

cpdef enum:
    MAX_TILES = 128
    MAX_LETTERS = 64  # the empty label and a shape's slots, as the bits of one word
    MAX_SIZE = 64
    PADDING = 3  # cells around the wall, so that a view never leaves the grid
    MAX_AREA = (MAX_SIZE + 2 * PADDING) * (MAX_SIZE + 2 * PADDING)
    INSTRUCTION_LENGTH = 15
    VIEW = 5  # cells a side
    NAME_WORDS = 2  # the most entries of an instruction that name one object

cpdef enum Outcome:  # of a step
    STEP
    VIOLATION
    GOAL  # a task is completed and others follow
    FINISH
    OVER  # the run had finished before
    ADVANCE  # an LTLf run comes nearer to finishing, or an LTL run accepts
    DETOUR  # it changes its state in any other way
    FAIL  # it can no longer finish
    LAPSE  # it was to be judged at the end, and time is up with something owed

cpdef enum Family:
    REACH, ESCAPE, FOLLOW, AVOID
    COMPOSITE  # any other formula

cpdef enum Walls:  # within a map
    NONE, ROOMS, MAZE


cdef struct Span:  # inclusive
    int32_t least
    int32_t most

cdef struct Layout:  # for maps of one size. `world.Layout` says what the counts are.
    double threshold  # the cumulative share of the sizes
    int32_t size  # cells a side, wall included
    int32_t horizon
    int32_t walls  # a bit for each kind of `Walls` to draw from
    Span goals
    Span hazards
    Span distractors
    Span exits
    Span follow_distractors
    int32_t paving
    Span walk
    Span palette
    int32_t tries
    int32_t crowded

cdef struct Pool:  # objects to draw from
    uint8_t count
    uint8_t tiles[MAX_TILES]

cdef struct Shape:  # a formula over slots
    double threshold  # the cumulative share of the shapes
    uint64_t goals  # the letters to reach,
    uint64_t hazards  # to keep off,
    uint64_t paving  # and to stay on
    int32_t family
    int32_t lenient  # its maps need only be solvable, and not fair
    int32_t is_infinite  # its task is over infinite traces
    int32_t slots  # how many
    int32_t first_state  # in the table of all shapes' states
    int32_t states  # how many
    int32_t distractors  # a pool
    int32_t pools[MAX_LETTERS]  # per slot

cdef struct State:  # of a shape's machine
    uint64_t crossed  # the letters that a route along the shown task may cross
    uint64_t reached  # and those that it may end on
    int32_t node  # of its guide: a new task begins when this changes
    int32_t jumped  # the state that its maps are made for: the same, or where its best jump leads
    int16_t successor[2 * MAX_LETTERS]  # by `end` and letter; counted from the shape's first state
    uint8_t outcome[2 * MAX_LETTERS]  # likewise
    int16_t template[INSTRUCTION_LENGTH]  # the instruction, with ~(NAME_WORDS * slot + word) for a word of an object

cdef struct Episode:  # its fields' names are keys in checkpoints
    uint64_t random  # the generator's state
    int32_t shape
    int32_t state  # counted from the shape's first
    int32_t size
    int32_t horizon
    int32_t cell  # the agent's, in the padded grid
    int32_t heading  # north, east, south, west
    int32_t steps  # this and the next two are counts so far
    int32_t violations
    int32_t completed
    int32_t ended  # terminated or truncated
    uint8_t instruction[INSTRUCTION_LENGTH]
    uint8_t tile_of[MAX_LETTERS]  # the object that is bound to each letter
    uint8_t letter_of[MAX_TILES]  # 0 for a tile that is bound to none

cdef struct Board:  # what a map is built from
    Episode* episode
    uint8_t* grid
    const Layout* layout
    const Shape* shape
    const State* states  # the shape's own
    const Pool* distractors
    int32_t stride  # from one row of the grid to the next
    bint turns  # whether the agent has a heading
    uint8_t beyond  # the tile past the wall


cdef inline bint begins_task(uint8_t outcome) noexcept nogil:
    return outcome == GOAL or outcome == ADVANCE or outcome == DETOUR


cdef inline int32_t below(Episode* episode, int32_t count) noexcept nogil:
    return next_below(&episode.random, count)


cdef inline int32_t within(Episode* episode, Span span) noexcept nogil:
    return span.least + below(episode, span.most - span.least + 1)


cdef inline int32_t corner_cell(Board* board, int32_t side) noexcept nogil:
    """A random cell of the square with this side in the map's top left corner."""
    cdef int32_t row = below(board.episode, side)
    cdef int32_t column = below(board.episode, side)
    return (PADDING + 1 + row) * board.stride + PADDING + 1 + column


cdef inline int32_t random_cell(Board* board) noexcept nogil:
    """A random cell that is no wall."""
    cdef int32_t cell = corner_cell(board, board.layout.size - 2)
    while board.grid[cell] == WALL:
        cell = corner_cell(board, board.layout.size - 2)
    return cell


cdef inline int32_t offset(int32_t heading, int32_t stride) noexcept nogil:
    cdef int32_t length = 1 if heading & 1 else -stride
    return -length if heading & 2 else length


cdef inline int32_t moved(
    const uint8_t* grid, int32_t stride, bint turns, int32_t pose, int32_t action
) noexcept nogil:
    """The pose, 4 * cell + heading, after an action. An agent that cannot turn always heads north."""
    cdef int32_t cell = pose >> 2, heading = pose & 3
    cdef bint is_turn = turns & (action < 2)
    cdef int32_t ahead = offset(heading if turns else action, stride)
    cell += ahead * ((grid[cell + ahead] != WALL) & (not is_turn))  # no branch, since none could be predicted
    return 4 * cell + ((heading + is_turn * (2 * action + 3)) & 3)


cdef inline int32_t seen_offset(
    int32_t heading, int32_t stride, bint turns, int32_t row, int32_t column
) noexcept nogil:
    """From the agent's cell to one of its view. It is in the view's middle or, if it turns, in the last row."""
    return (agent_row(turns) - row) * offset(heading, stride) + (column - VIEW // 2) * offset(heading + 1, stride)


cdef inline int32_t agent_row(bint turns) noexcept nogil:
    return VIEW - 1 if turns else VIEW // 2
