"""LetterWorld's dynamics. A state is the 49 cells, row by row, and then the agent's cell. A cell is 0 or a letter."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from sattl_envs.worlds.randomness cimport next_below


cdef enum:
    SIDE = 7
    CELLS = 49
    LETTERS = 12
    CHANNELS = 13  # the letters, then the agent
    AGENT = CELLS  # its place in a state

# Sets of cells are bits.
cdef uint64_t EVERY_CELL = (1ULL << CELLS) - 1
cdef uint64_t FIRST_COLUMN = EVERY_CELL // ((1 << SIDE) - 1)
cdef uint64_t LAST_COLUMN = FIRST_COLUMN << (SIDE - 1)

cdef int32_t[4] DOWN = [SIDE - 1, 1, 0, 0]  # per action, modulo the side
cdef int32_t[4] RIGHT = [0, 0, SIDE - 1, 1]


def place(uint8_t[:, ::1] states, uint64_t[::1] streams, const uint8_t[::1] which):
    """Draw a map and a start, until every cell can be reached without crossing a letter."""
    cdef uint8_t cells[CELLS]  # shuffled: the agent's comes first, and then the letters'
    cdef uint64_t empty
    cdef Py_ssize_t env
    cdef int32_t index, other
    with nogil:
        for env in range(states.shape[0]):
            if not which[env]:
                continue
            for index in range(CELLS):
                cells[index] = index
            while True:
                empty = EVERY_CELL
                for index in range(1 + 2 * LETTERS):
                    other = index + next_below(&streams[env], CELLS - index)
                    cells[index], cells[other] = cells[other], cells[index]
                    empty ^= 1ULL << cells[index]
                if is_open(empty | 1ULL << cells[0], cells[0]):
                    break
            memset(&states[env, 0], 0, CELLS)
            states[env, AGENT] = cells[0]
            for index in range(2 * LETTERS):
                states[env, cells[1 + index]] = 1 + index // 2


cdef inline uint64_t with_neighbours(uint64_t cells) noexcept nogil:
    cdef uint64_t vertical = cells << SIDE | cells >> SIDE | cells << (CELLS - SIDE) | cells >> (CELLS - SIDE)
    cdef uint64_t rightwards = (cells & ~LAST_COLUMN) << 1 | (cells & LAST_COLUMN) >> (SIDE - 1)
    cdef uint64_t leftwards = (cells & ~FIRST_COLUMN) >> 1 | (cells & FIRST_COLUMN) << (SIDE - 1)
    return (cells | vertical | rightwards | leftwards) & EVERY_CELL


cdef inline bint is_open(uint64_t empty, int32_t start) noexcept nogil:
    """Whether a flood from the start, which spreads only from empty cells, touches every cell."""
    cdef uint64_t touched = 1ULL << start, before = 0
    while touched != before:
        before = touched
        touched = with_neighbours(touched & empty)
    return touched == EVERY_CELL


def move(
    uint8_t[:, ::1] states, const int64_t[::1] actions, const uint8_t[::1] which, int64_t[::1] held, uint8_t[::1] left
):
    """Step round the torus. No episode terminates."""
    cdef Py_ssize_t env
    cdef int32_t cell
    with nogil:
        for env in range(states.shape[0]):
            if which[env]:
                cell = states[env, AGENT]
                cell = (cell // SIDE + DOWN[actions[env]]) % SIDE * SIDE + (cell + RIGHT[actions[env]]) % SIDE
                states[env, AGENT] = cell
                held[env] = (1 << states[env, cell]) >> 1


def look(const uint8_t[:, ::1] states, uint8_t[:, :, :, ::1] views):
    """Each letter's channel, rolled so that the agent is in the middle."""
    cdef Py_ssize_t env
    cdef int32_t row, column, top, leftmost, letter
    cdef const uint8_t* line
    with nogil:
        for env in range(states.shape[0]):
            top = states[env, AGENT] // SIDE + SIDE - SIDE // 2
            leftmost = (states[env, AGENT] + SIDE - SIDE // 2) % SIDE
            memset(&views[env, 0, 0, 0], 0, CELLS * CHANNELS)
            for row in range(SIDE):
                line = &states[env, (top + row) % SIDE * SIDE]
                for column in range(SIDE):
                    letter = line[leftmost + column - SIDE * (leftmost + column >= SIDE)]
                    views[env, row, column, letter - (letter > 0)] = letter > 0  # without a branch to mispredict
            views[env, SIDE // 2, SIDE // 2, LETTERS] = 1
