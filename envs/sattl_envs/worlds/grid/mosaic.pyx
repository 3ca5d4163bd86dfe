"""Lays tile images side by side."""

from libc.stdint cimport uint8_t
from libc.string cimport memcpy


def lay(const uint8_t[:, ::1] tiles, const uint8_t[:, :, ::1] atlas, uint8_t[:, ::1] pictures):
    """`tiles` is [strips, columns], `atlas` is [tiles, lines, bytes], and `pictures` gets a row per strip."""
    cdef Py_ssize_t strip, columns = tiles.shape[1], lines = atlas.shape[1], width = atlas.shape[2]
    with nogil:
        for strip in range(tiles.shape[0]):  # a constant width turns each memcpy into a move or two
            if width == 9:
                lay_strip(&tiles[strip, 0], columns, &atlas[0, 0, 0], lines, 9, &pictures[strip, 0])
            elif width == 24:
                lay_strip(&tiles[strip, 0], columns, &atlas[0, 0, 0], lines, 24, &pictures[strip, 0])
            else:
                lay_strip(&tiles[strip, 0], columns, &atlas[0, 0, 0], lines, width, &pictures[strip, 0])


cdef inline void lay_strip(
    const uint8_t* tiles, Py_ssize_t columns, const uint8_t* atlas, Py_ssize_t lines, Py_ssize_t width, uint8_t* out
) noexcept nogil:
    cdef Py_ssize_t column, line
    cdef const uint8_t* image
    for column in range(columns):
        image = atlas + tiles[column] * lines * width
        for line in range(lines):
            memcpy(out + (line * columns + column) * width, image + line * width, width)
