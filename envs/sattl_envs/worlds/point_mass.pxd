# The agent of Zones and Warehouse: a point mass that thrusts and turns, with a lidar. docs/arenas.md has the equations.

from libc.math cimport M_PI, atan2f, cos, expf, floorf, sin, sqrtf
from libc.stdint cimport int32_t


cdef enum:
    BINS = 16  # of a lidar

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


cdef inline void sense(const Body* body, Point thing, float* lidar) noexcept nogil:
    """Brighten the bins of a lidar that face a thing. One that is infinitely far leaves them as they are."""
    cdef float east = thing.x - body.position.x
    cdef float north = thing.y - body.position.y
    cdef float strength = expf(-0.5 * sqrtf(east * east + north * north))
    cdef double bearing = (atan2f(north, east) - body.heading) * (BINS / (2 * M_PI))  # in bins
    cdef int32_t index = <int32_t> floorf(bearing)
    cdef float fraction = bearing - index
    brighten(lidar, index, strength)
    brighten(lidar, index + 1, strength * fraction)
    brighten(lidar, index - 1, strength * (1 - fraction))


cdef inline void brighten(float* lidar, int32_t index, float strength) noexcept nogil:
    lidar[index & (BINS - 1)] = max(lidar[index & (BINS - 1)], strength)
