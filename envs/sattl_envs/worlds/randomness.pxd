# Each environment's own stream of random numbers: SplitMix64, whose whole state is one word.

from libc.stdint cimport int32_t, uint64_t


cdef inline uint64_t next_bits(uint64_t* stream) noexcept nogil:
    stream[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t bits = stream[0]
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline int32_t next_below(uint64_t* stream, int32_t count) noexcept nogil:
    return <int32_t> (((next_bits(stream) >> 32) * <uint64_t> count) >> 32)


cdef inline double next_uniform(uint64_t* stream, double low, double high) noexcept nogil:
    return low + (high - low) * ((next_bits(stream) >> 11) / 9007199254740992.0)
