# The records that the engine works on, and moves on a map. records.py has the matching NumPy types.

from libc.stdint cimport int16_t, int32_t, uint8_t, uint64_t

from sattl_envs.randomness cimport next_below


cdef enum:
    FLOOR = 0
    WALL = 1
    AGENT = 2
    FIRST_OBJECT = 3
    MAX_TILES = 128
    MAX_LETTERS = 64
    PADDING = 3  # cells around the wall, so that a view never leaves the grid
    MAX_AREA = 4900  # of a padded map of side 64
    INSTRUCTION = 15
    VIEW = 5

cdef enum:  # as in shape.Outcome
    STEP, VIOLATION, GOAL, FINISH, OVER, ADVANCE, DETOUR, FAIL, LAPSE

cdef enum:  # as in world.Family
    REACH, ESCAPE, FOLLOW, AVOID, COMPOSITE


cdef struct Span:
    int32_t least
    int32_t most

cdef struct Size:
    double threshold  # the cumulative weight
    int32_t side
    int32_t horizon
    Span goals
    Span hazards
    Span distractors
    Span exits
    Span follow_distractors
    int32_t paving
    Span walk
    Span palette
    int32_t tries

cdef struct Pool:
    uint8_t count
    uint8_t tiles[MAX_TILES]

cdef struct Shape:
    double threshold
    uint64_t goals  # sets of letters
    uint64_t hazards
    uint64_t paving
    int32_t family
    int32_t lenient
    int32_t slots
    int32_t first_state
    int32_t states
    int32_t distractors  # a pool
    int32_t pools[MAX_LETTERS]

cdef struct State:
    uint64_t crossed  # the letters that a route along the shown task may cross
    uint64_t reached  # and those that it may end on
    int16_t successor[2 * MAX_LETTERS]  # by `end` and letter; counted from the shape's first state
    uint8_t outcome[2 * MAX_LETTERS]
    int16_t template[INSTRUCTION]

cdef struct Episode:
    uint64_t random
    int32_t shape
    int32_t state
    int32_t side
    int32_t horizon
    int32_t cell
    int32_t heading  # north, east, south, west
    int32_t steps
    int32_t violations
    int32_t completed
    int32_t ended
    uint8_t instruction[INSTRUCTION]
    uint8_t tile_of[MAX_LETTERS]
    uint8_t letter_of[MAX_TILES]

cdef struct Board:  # what a map is built from
    Episode* episode
    uint8_t* grid
    const Size* size
    const Shape* shape
    const State* states  # the shape's own
    const Pool* distractors
    int32_t stride
    bint turns
    uint8_t beyond


cdef inline bint begins_task(uint8_t outcome) noexcept nogil:
    return outcome == GOAL or outcome == ADVANCE or outcome == DETOUR


cdef inline int32_t below(Episode* episode, int32_t count) noexcept nogil:
    return next_below(&episode.random, count)


cdef inline int32_t within(Episode* episode, Span span) noexcept nogil:
    return span.least + below(episode, span.most - span.least + 1)


cdef inline int32_t random_cell(Board* board) noexcept nogil:
    cdef int32_t row = below(board.episode, board.size.side - 2)
    cdef int32_t column = below(board.episode, board.size.side - 2)
    return (PADDING + 1 + row) * board.stride + PADDING + 1 + column


cdef inline int32_t offset(int32_t heading, int32_t stride) noexcept nogil:
    cdef int32_t length = 1 if heading & 1 else -stride
    return -length if heading & 2 else length


cdef inline int32_t moved(
    const uint8_t* grid, int32_t stride, bint turns, int32_t pose, int32_t action
) noexcept nogil:
    """The pose, 4 * cell + heading, after an action. An agent that cannot turn always heads north."""
    cdef int32_t cell = pose >> 2, heading = pose & 3
    if turns and action < 2:
        return 4 * cell + ((heading + 2 * action + 3) & 3)
    cell += offset(heading if turns else action, stride)
    return pose if grid[cell] == WALL else 4 * cell + heading


cdef inline int32_t seen_offset(
    int32_t heading, int32_t stride, bint turns, int32_t row, int32_t column
) noexcept nogil:
    """From the agent's cell to one of its view. It is in the view's middle or, if it turns, in the last row."""
    return (agent_row(turns) - row) * offset(heading, stride) + (column - VIEW // 2) * offset(heading + 1, stride)


cdef inline int32_t agent_row(bint turns) noexcept nogil:
    return VIEW - 1 if turns else VIEW // 2
