"""Walls within a map, which leave every other cell within reach. Rows and columns count from the outer wall."""

from libc.stdint cimport int32_t, uint8_t

from sattl_envs.worlds.grid.engine.board cimport FLOOR, MAX_SIZE, MAZE, NONE, PADDING, ROOMS, WALL, Board, below


cdef enum:
    ROOM = 5  # the usual distance from one wall to the next


cdef void build_walls(Board* board) noexcept nogil:
    """Draw one of the layout's kinds of walls, and build them on an empty map."""
    if board.layout.walls == 1 << NONE:
        return
    cdef int32_t last = board.layout.size - 1
    cdef int32_t kind = below(board.episode, MAZE + 1)
    while not board.layout.walls >> kind & 1:
        kind = below(board.episode, MAZE + 1)
    cdef uint8_t* corner = board.grid + PADDING * board.stride + PADDING
    if kind == ROOMS:
        build_rooms(board, corner, last)
    elif kind == MAZE:
        divide(board, corner, last, last, board.stride, 1)


cdef void build_rooms(Board* board, uint8_t* corner, int32_t last) noexcept nogil:
    """A square of rooms, at least two a side, with one door between any two that share a wall."""
    cdef int32_t rooms = max(last // ROOM, 2)
    cdef int32_t[2][MAX_SIZE] lines  # the rows that have a wall, and the columns
    cdef int32_t[2] steps = [board.stride, 1]
    cdef int32_t axis, index, room, place
    cdef uint8_t* wall
    for axis in range(2):
        for index in range(rooms + 1):
            lines[axis][index] = index * last // rooms
            if 0 < index < rooms and last >= 4 * rooms:
                lines[axis][index] += below(board.episode, 3) - 1
    for axis in range(2):
        for index in range(1, rooms):
            wall = corner + lines[axis][index] * steps[axis]
            for place in range(1, last):
                wall[place * steps[1 - axis]] = WALL
            for room in range(rooms):
                place = lines[1 - axis][room] + 1
                place += below(board.episode, lines[1 - axis][room + 1] - place)
                wall[place * steps[1 - axis]] = FLOOR


cdef void divide(
    Board* board, uint8_t* corner, int32_t length, int32_t width, int32_t along, int32_t across
) noexcept nogil:
    """Make a maze of a chamber by recursive division: a wall with one door across it, and so on in both parts.

    Walls lie on even lines and doors on odd ones, so no wall blocks a door. `length` and `width` are from wall to wall,
    and `along` and `across` are the steps from cell to cell in those directions.
    """
    if width > length or (width == length and below(board.episode, 2)):
        length, width = width, length
        along, across = across, along
    if width < 4:
        return
    cdef int32_t place, line = 2 + 2 * below(board.episode, length // 2 - 1)
    cdef int32_t door = 1 + 2 * below(board.episode, width // 2)
    for place in range(1, width):
        corner[line * along + place * across] = FLOOR if place == door else WALL
    divide(board, corner, line, width, along, across)
    divide(board, corner + line * along, length - line, width, along, across)
