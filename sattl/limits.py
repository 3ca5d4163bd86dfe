"""The defaults for the three things that can be exponential in a formula, and the fixed limits."""

MAX_LENGTH = 10_000_000  # characters of a printed translation or automaton
MAX_SEQUENCES = 1000  # sequences of tasks listed
MAX_STATES = 100_000  # states of an automaton, before it is minimised
NODES_PER_STATE = 50  # decision-diagram nodes allowed for each of those states
EDGES_PER_STATE = 10  # edges allowed likewise, in an automaton over infinite traces

MAX_BATCH = 1 << 24  # environments or runs stepped together
MAX_THREADS = 1024  # for stepping environments or for training
MAX_SETS = 1024  # acceptance sets of an automaton in a file
MAX_BOUND = 10_000  # of one bounded operator, such as F[0:10]
MAX_UNROLLED = 200_000  # the sum of the bounds of a formula's bounded operators
