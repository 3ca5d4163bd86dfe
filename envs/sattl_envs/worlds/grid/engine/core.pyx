"""Steps a range of environments: move, read the label, look up the machine's table, reset, observe.

It does what `Runner` would do with the same labels, from tables that were recorded from the same machines.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from sattl_envs.worlds.grid.engine.board cimport (
    ADVANCE, AGENT, COMPOSITE, FAIL, FINISH, FIRST_OBJECT, GOAL, INSTRUCTION_LENGTH, LAPSE, MAX_LETTERS, MAX_TILES,
    NAME_WORDS, OVER, PADDING, VIEW, VIOLATION, Board, Episode, Layout, Pool, Shape, State, agent_row, below, moved,
    offset, seen_offset,
)
from sattl_envs.worlds.grid.engine.fair cimport lay_fair
from sattl_envs.worlds.grid.engine.layouts cimport lay_atomic
from sattl_envs.worlds.randomness cimport next_uniform

import numpy as np


cdef extern from *:
    """
    #ifdef __GNUC__
    #define prefetch __builtin_prefetch
    #else
    #define prefetch(address)
    #endif
    """
    void prefetch(const void* address) noexcept nogil


cdef enum:  # the rows of a step's flags, in the order of the fields of `Scores`
    TERMINATED, TRUNCATED, FINISHED, FAILED, VIOLATED, ACCEPTING, PROGRESSED

cdef enum:  # the rows of a step's counts
    VIOLATIONS, COMPLETED, LABEL

cdef enum:  # sets of outcomes, with a bit for each
    VIOLATING = 1 << VIOLATION | 1 << FAIL
    COMPLETING = 1 << GOAL | 1 << ADVANCE | 1 << FINISH
    ENDING = 1 << FINISH | 1 << FAIL | 1 << LAPSE

cdef enum:
    BLOCK = 16  # environments. A step makes short passes over each block, so that their memory reads overlap.


cdef class Engine:
    """Works in place on arrays that NumPy owns. Threads may work on different ranges at once."""

    cdef const Layout[::1] layouts
    cdef const Shape[::1] shapes
    cdef const State[::1] states
    cdef const Pool[::1] pools
    cdef const uint8_t[:, ::1] words  # per tile, the instruction entries that name it
    cdef Episode[::1] episodes
    cdef uint8_t[:, ::1] grids
    cdef const int32_t[:, ::1] orders  # if there are any: per environment, the next episode's shape, then its objects
    cdef uint8_t[::1] is_text_stale  # per environment: its task has changed since `describe`
    cdef bint turns
    cdef uint8_t beyond
    cdef const double[:, ::1] rewards  # by shape and outcome
    cdef int32_t attempts

    def __init__(self, tables, episodes, grids, orders, world, rewards, attempts):
        self.layouts, self.shapes, self.states, self.pools, self.words = tables
        self.episodes = episodes
        self.grids = grids
        self.orders = orders
        self.is_text_stale = np.ones(len(episodes), np.uint8)
        self.turns = world.turns
        self.beyond = world.beyond
        self.rewards = rewards
        self.attempts = attempts

    def reset(self, const uint8_t[::1] which, int32_t[::1] scratch):
        """Returns whether every map could be built."""
        cdef Py_ssize_t env
        cdef bint built = True
        with nogil:
            for env in range(self.episodes.shape[0]):
                if which[env]:
                    built &= self.begin(env, &scratch[0])
        return built

    def observe(self, const Py_ssize_t[::1] envs, uint8_t[:, ::1] observations):
        """Fill a row for each of some environments."""
        cdef Py_ssize_t row
        with nogil:
            for row in range(envs.shape[0]):
                self.look(envs[row], &observations[row, 0])

    def instruct_afresh(self, const Py_ssize_t[::1] envs):
        """For episodes that were written from outside."""
        cdef Py_ssize_t index
        cdef Episode* episode
        for index in range(envs.shape[0]):
            episode = &self.episodes[envs[index]]
            self.instruct(episode, &self.states[self.shapes[episode.shape].first_state])
            self.is_text_stale[envs[index]] = True

    def jump(self, const Py_ssize_t[::1] envs, const int32_t[::1] states):
        """Put some episodes in the states that their guesses lead to. Returns whether each then has a new task."""
        return [self.enter(envs[index], states[index], ADVANCE) for index in range(envs.shape[0])]

    def describe(self, texts, shapes, tuple names):
        """Write anew the text of each task that has changed. `names` has one for each tile."""
        cdef Py_ssize_t env, place
        cdef const Episode* episode
        cdef list pieces
        for env in range(self.episodes.shape[0]):
            if self.is_text_stale[env]:
                episode = &self.episodes[env]
                pieces = (<list> shapes[episode.shape].phrases[episode.state])[:]
                for place in range(1, len(pieces), 2):
                    pieces[place] = names[episode.tile_of[<Py_ssize_t> pieces[place]]]
                texts[env] = "".join(pieces)
                self.is_text_stale[env] = False

    def step(
        self, Py_ssize_t start, Py_ssize_t stop, int32_t[::1] scratch, const int64_t[::1] actions, bint restart,
        int32_t cut, uint8_t[:, ::1] observations, double[::1] rewards, uint8_t[:, ::1] flags, int64_t[:, ::1] counts,
    ):
        """Fill the fields of a `Transition`, whose flags begin false. Returns whether every map could be built."""
        cdef Py_ssize_t env, block, first, count
        cdef Episode* episode
        cdef const State* states
        cdef uint8_t[BLOCK] tiles
        cdef uint8_t[BLOCK] outcomes
        cdef uint8_t outcome
        cdef int32_t[BLOCK] successors
        cdef bint built = True
        with nogil:
            for block in range((stop - start + BLOCK - 1) // BLOCK):
                first = start + block * BLOCK
                count = min(BLOCK, stop - first)
                for env in range(first + count, min(first + count + BLOCK, stop)):
                    self.fetch_view(env)
                self.move(first, count, &actions[first], tiles)
                self.read(first, count, tiles, outcomes, successors)
                for env in range(first, first + count):
                    episode = &self.episodes[env]
                    if not episode.ended:
                        outcome = outcomes[env - first]
                        rewards[env] = self.rewards[episode.shape, outcome]
                        counts[LABEL, env] = max(tiles[env - first] - FIRST_OBJECT + 1, 0)
                        flags[VIOLATED, env] = VIOLATING >> outcome & 1
                        flags[ACCEPTING, env] = self.shapes[episode.shape].is_infinite & COMPLETING >> outcome
                        episode.violations += VIOLATING >> outcome & 1
                        episode.completed += COMPLETING >> outcome & 1
                        if episode.steps >= min(episode.horizon, cut):
                            episode.ended = flags[TRUNCATED, env] = True
                        if ENDING >> outcome & 1:
                            episode.ended = flags[TERMINATED, env] = True
                            flags[FINISHED if outcome == FINISH else FAILED, env] = True
                        if successors[env - first] != episode.state:
                            flags[PROGRESSED, env] = self.enter(env, successors[env - first], outcome)
                    else:
                        rewards[env] = counts[LABEL, env] = 0
                        if restart:
                            built &= self.begin(env, &scratch[0])
                        else:
                            states = &self.states[self.shapes[episode.shape].first_state]
                            flags[FINISHED, env] = states[episode.state].outcome[0] == OVER
                            flags[FAILED, env] = states[episode.state].outcome[0] == LAPSE
                    counts[VIOLATIONS, env] = episode.violations
                    counts[COMPLETED, env] = episode.completed
                for env in range(first, first + count):
                    self.look(env, &observations[env, 0])
        return built

    cdef inline void fetch_view(self, Py_ssize_t env) noexcept nogil:
        """Ask for the rows round an agent ahead of time, since a large batch's maps do not fit in the cache."""
        cdef const Episode* episode = &self.episodes[env]
        cdef const uint8_t* cell = &self.grids[env, episode.cell]
        cdef int32_t stride = episode.size + 2 * PADDING
        prefetch(cell - PADDING * stride)
        prefetch(cell)
        prefetch(cell + PADDING * stride)

    cdef inline void move(
        self, Py_ssize_t first, Py_ssize_t count, const int64_t* actions, uint8_t* tiles
    ) noexcept nogil:
        """Move the agents of a block whose episodes go on, and give the tile that each then stands on."""
        cdef Py_ssize_t index
        cdef Episode* episode
        cdef const uint8_t* grid
        cdef int32_t pose
        for index in range(count):
            episode = &self.episodes[first + index]
            grid = &self.grids[first + index, 0]
            if not episode.ended:
                pose = 4 * episode.cell + episode.heading
                pose = moved(grid, episode.size + 2 * PADDING, self.turns, pose, <int32_t> actions[index])
                episode.cell = pose >> 2
                episode.heading = pose & 3
                episode.steps += 1
            tiles[index] = grid[episode.cell]

    cdef inline void read(
        self, Py_ssize_t first, Py_ssize_t count, const uint8_t* tiles, uint8_t* outcomes, int32_t* successors
    ) noexcept nogil:
        """Look up what each machine of a block does on its tile's label."""
        cdef Py_ssize_t index
        cdef const Episode* episode
        cdef const State* state
        cdef int32_t column
        for index in range(count):
            episode = &self.episodes[first + index]
            state = &self.states[self.shapes[episode.shape].first_state + episode.state]
            column = episode.letter_of[tiles[index]] + MAX_LETTERS * (episode.steps >= episode.horizon)
            outcomes[index] = state.outcome[column]
            successors[index] = state.successor[column]

    cdef inline bint enter(self, Py_ssize_t env, int32_t successor, uint8_t outcome) noexcept nogil:
        """Put an episode in another state. Returns whether it goes on with a new task."""
        cdef Episode* episode = &self.episodes[env]
        cdef const State* states = &self.states[self.shapes[episode.shape].first_state]
        cdef bint is_new_task = states[successor].node != states[episode.state].node
        episode.state = successor
        self.is_text_stale[env] = True
        if not ENDING >> outcome & 1:
            self.instruct(episode, &states[successor])
        return is_new_task and not episode.ended

    cdef inline void instruct(self, Episode* episode, const State* state) noexcept nogil:
        cdef int32_t index, entry, slot, word
        for index in range(INSTRUCTION_LENGTH):
            entry = state.template[index]
            if entry < 0:
                slot = ~entry // NAME_WORDS
                word = ~entry % NAME_WORDS
                entry = self.words[episode.tile_of[1 + slot], word]
            episode.instruction[index] = entry

    cdef inline void look(self, Py_ssize_t env, uint8_t* observation) noexcept nogil:
        """The instruction, then the view row by row."""
        cdef const Episode* episode = &self.episodes[env]
        cdef int32_t row, column, heading = episode.heading, stride = episode.size + 2 * PADDING
        cdef bint turns = self.turns
        cdef const uint8_t* line = &self.grids[env, episode.cell] + seen_offset(heading, stride, turns, 0, 0)
        cdef Py_ssize_t ahead = offset(heading, stride), rightwards = offset(heading + 1, stride)
        memcpy(observation, episode.instruction, INSTRUCTION_LENGTH)
        observation += INSTRUCTION_LENGTH
        for row in range(VIEW):
            if turns:
                for column in range(VIEW):
                    observation[VIEW * row + column] = line[column * rightwards]
            else:
                memcpy(observation + VIEW * row, line, VIEW)
            line -= ahead
        observation[VIEW * agent_row(turns) + VIEW // 2] = AGENT

    cdef bint begin(self, Py_ssize_t env, int32_t* scratch) noexcept nogil:
        """Draw a size, a shape, its objects and a map."""
        cdef Episode* episode = &self.episodes[env]
        cdef const Pool* pool
        cdef Board board
        cdef int32_t slot, layout = 0, shape = 0
        cdef uint8_t tile
        cdef double draw = next_uniform(&episode.random, 0, 1)
        while draw >= self.layouts[layout].threshold:
            layout += 1
        draw = next_uniform(&episode.random, 0, 1)
        while self.orders is None and draw >= self.shapes[shape].threshold:
            shape += 1
        if self.orders is not None:
            shape = self.orders[env, 0]
        board.episode = episode
        board.grid = &self.grids[env, 0]
        board.layout = &self.layouts[layout]
        board.shape = &self.shapes[shape]
        board.states = &self.states[board.shape.first_state]
        board.distractors = &self.pools[board.shape.distractors]
        board.stride = board.layout.size + 2 * PADDING
        board.turns = self.turns
        board.beyond = self.beyond

        episode.shape = shape
        episode.size = board.layout.size
        episode.horizon = board.layout.horizon
        episode.state = episode.steps = episode.violations = episode.completed = episode.ended = 0
        memset(episode.letter_of, 0, MAX_TILES)
        for slot in range(board.shape.slots):
            pool = &self.pools[board.shape.pools[slot]]
            tile = pool.tiles[below(episode, pool.count)] if self.orders is None else self.orders[env, 1 + slot]
            while episode.letter_of[tile]:
                tile = pool.tiles[below(episode, pool.count)]
            episode.letter_of[tile] = slot + 1
            episode.tile_of[slot + 1] = tile
        self.instruct(episode, board.states)
        self.is_text_stale[env] = True
        if board.shape.family == COMPOSITE:
            return lay_fair(&board, self.attempts, scratch)
        lay_atomic(&board)
        return True
