# The agent of Zones and Warehouse: a point mass that thrusts and turns, with a lidar. docs/arenas.md has the equations.

from libc.math cimport M_PI, copysignf, cos, expf, fabsf, floor, sin, sqrtf
from libc.stdint cimport int32_t


cdef enum:
    BINS = 16  # of a lidar
    THINGS = 8  # that the lidars see, in all

cdef struct Point:
    double x
    double y

cdef struct Body:
    Point position
    double heading  # anticlockwise from the x axis
    Point acceleration
    Point velocity
    double spin


cdef inline double squared_distance(Point one, Point other) noexcept nogil:
    return (one.x - other.x) * (one.x - other.x) + (one.y - other.y) * (one.y - other.y)


cdef inline bint is_near_any(Point point, const Point* others, int32_t count, double distance) noexcept nogil:
    for index in range(count):
        if squared_distance(others[index], point) < distance * distance:
            return True
    return False


cdef inline void drive(Body* body, double thrust, double turn) noexcept nogil:
    """Apply thrust and turn, each from -1 to 1, for one step."""
    cdef double tick = 0.05  # the time that a step takes
    body.acceleration = Point(2 * thrust * cos(body.heading), 2 * thrust * sin(body.heading))
    body.velocity.x = 0.92 * (body.velocity.x + tick * body.acceleration.x)
    body.velocity.y = 0.92 * (body.velocity.y + tick * body.acceleration.y)
    body.position.x += tick * body.velocity.x
    body.position.y += tick * body.velocity.y
    body.spin = 3 * turn
    body.heading += tick * body.spin


cdef inline void sense(const Body* body, const Point* things, float* lidars, int32_t each) noexcept nogil:
    """Fill the lidars, of which each sees `each` of the things in turn. One that is infinitely far is not seen."""
    cdef float[THINGS] squares, bearings
    cdef float east, north, strength, fraction
    cdef int32_t thing, index
    cdef float* lidar
    cdef double turns = body.heading / (2 * M_PI)
    cdef float ahead = turns - floor(turns) - 2  # so that every bearing is positive
    for thing in range(THINGS):
        east = things[thing].x - body.position.x
        north = things[thing].y - body.position.y
        squares[thing] = east * east + north * north
        bearings[thing] = BINS * (direction(east, north) - ahead)
    for index in range(THINGS // each * BINS):
        lidars[index] = 0
    for thing in range(THINGS):
        strength = expf(<float> -0.5 * sqrtf(squares[thing]))
        index = <int32_t> bearings[thing]
        fraction = bearings[thing] - index
        lidar = lidars + thing // each * BINS
        brighten(lidar, index, strength)
        brighten(lidar, index + 1, strength * fraction)
        brighten(lidar, index - 1, strength * (1 - fraction))


cdef inline float direction(float east, float north) noexcept nogil:
    """`atan2(north, east)`, in whole turns. It has no branch, so several are computed at once.

    The polynomial is Abramowitz and Stegun's 4.4.49, which is as exact as a float.
    """
    cdef float[9] terms = [
        0.0028662257, -0.0161657367, 0.0429096138, -0.07528964, 0.1065626393, -0.1420889944, 0.1999355085,
        -0.3333314528, 1,
    ]
    cdef float quarter = 0.25, tiny = 1e-30
    cdef float across = fabsf(east), up = fabsf(north)
    cdef float slope = min(across, up) / max(across, up, tiny)
    cdef float angle = 0
    cdef int32_t term
    for term in range(9):
        angle = angle * (slope * slope) + terms[term]
    angle *= slope * <float> (0.5 / M_PI)
    angle = quarter / 2 - copysignf(quarter / 2 - angle, across - up)  # reflected into the right eighth of a turn
    angle = quarter - copysignf(quarter - angle, east)  # and into the right quarter
    return copysignf(angle, north)


cdef inline void brighten(float* lidar, int32_t index, float strength) noexcept nogil:
    lidar[index & (BINS - 1)] = max(lidar[index & (BINS - 1)], strength)
