"""Steps a range of environments: move, read the label, look up the automaton, reset, observe."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from sattl_envs.engine.board cimport (
    ADVANCE, AGENT, COMPOSITE, FAIL, FINISH, FIRST_OBJECT, FLOOR, GOAL, INSTRUCTION_LENGTH, LAPSE, MAX_LETTERS,
    MAX_TILES, NAME_WORDS, NEXT_STEP, OVER, PADDING, SAME_STEP, VIEW, VIOLATION, Board, Episode, Layout, Pool, Shape,
    State, agent_row, begins_task, below, moved, seen_offset,
)
from sattl_envs.engine.fair cimport lay_fair
from sattl_envs.engine.layouts cimport lay_atomic
from sattl_envs.engine.solving cimport can_finish
from sattl_envs.randomness cimport next_uniform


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
    cdef bint turns
    cdef uint8_t beyond
    cdef double[9] rewards  # by outcome
    cdef int32_t attempts

    def __init__(self, tables, episodes, grids, orders, world, rewards, attempts):
        self.layouts, self.shapes, self.states, self.pools, self.words = tables
        self.episodes, self.grids, self.orders = episodes, grids, orders
        self.turns, self.beyond = world.turns, world.beyond
        self.rewards, self.attempts = rewards, attempts

    def reset(self, const uint8_t[::1] which, int32_t[::1] scratch):
        """Returns whether every map could be built."""
        cdef Py_ssize_t env
        cdef bint built = True
        with nogil:
            for env in range(self.episodes.shape[0]):
                if which[env]:
                    built &= self.begin(env, &scratch[0])
        return built

    def observe(self, uint8_t[:, ::1] observations):
        cdef Py_ssize_t env
        with nogil:
            for env in range(self.episodes.shape[0]):
                self.look(env, &observations[env, 0])

    def instruct_afresh(self, const Py_ssize_t[::1] envs):
        """For episodes that were written from outside."""
        cdef Py_ssize_t index
        cdef Episode* episode
        for index in range(envs.shape[0]):
            episode = &self.episodes[envs[index]]
            self.instruct(episode, &self.states[self.shapes[episode.shape].first_state])

    def solve(self, uint8_t[::1] answers, int32_t[::1] scratch):
        """Whether each episode can still be finished without a violation."""
        cdef Py_ssize_t env
        cdef const Shape* shape
        with nogil:
            for env in range(self.episodes.shape[0]):
                shape = &self.shapes[self.episodes[env].shape]
                answers[env] = can_finish(
                    &self.episodes[env], &self.grids[env, 0], &self.states[shape.first_state], shape.states, self.turns,
                    &scratch[0],
                )

    def step(
        self, Py_ssize_t start, Py_ssize_t stop, int32_t[::1] scratch, const int64_t[::1] actions,
        int autoreset, int32_t cut, uint8_t[:, :, ::1] observations, double[::1] rewards,
        uint8_t[:, ::1] flags, int64_t[:, ::1] counts,
    ):
        """Fills the fields of `simulator.Stepped`. Returns whether every map could be built."""
        cdef Py_ssize_t env
        cdef Episode* episode
        cdef uint8_t outcome, tile
        cdef bint built = True, terminated, truncated
        with nogil:
            for env in range(start, stop):
                episode = &self.episodes[env]
                terminated = truncated = False
                rewards[env], tile, outcome = 0, FLOOR, OVER
                if not episode.ended:
                    outcome = self.act(env, <int32_t> actions[env], &tile)
                    terminated = outcome == FINISH or outcome == FAIL
                    truncated = (episode.steps >= episode.horizon and not terminated) or episode.steps >= cut
                    episode.ended = terminated or truncated
                    rewards[env] = self.rewards[outcome]
                elif autoreset == NEXT_STEP:
                    built &= self.begin(env, &scratch[0])
                flags[0, env], flags[1, env] = terminated, truncated
                flags[2, env], flags[3, env] = outcome == FINISH, begins_task(outcome)
                counts[0, env], counts[1, env] = episode.violations, episode.completed
                counts[2, env] = tile - FIRST_OBJECT if tile >= FIRST_OBJECT else -1
                if episode.ended and autoreset == SAME_STEP:
                    self.look(env, &observations[1, env, 0])
                    built &= self.begin(env, &scratch[0])
                self.look(env, &observations[0, env, 0])
        return built

    cdef inline uint8_t act(self, Py_ssize_t env, int32_t action, uint8_t* tile) noexcept nogil:
        cdef Episode* episode = &self.episodes[env]
        cdef const uint8_t* grid = &self.grids[env, 0]
        cdef const State* states = &self.states[self.shapes[episode.shape].first_state]
        cdef int32_t pose = 4 * episode.cell + episode.heading
        pose = moved(grid, episode.size + 2 * PADDING, self.turns, pose, action)
        episode.cell, episode.heading = pose >> 2, pose & 3
        episode.steps += 1
        tile[0] = grid[episode.cell]
        cdef int32_t column = episode.letter_of[tile[0]] + MAX_LETTERS * (episode.steps >= episode.horizon)
        cdef uint8_t outcome = states[episode.state].outcome[column]
        cdef int32_t successor = states[episode.state].successor[column]
        episode.violations += outcome == VIOLATION or outcome == FAIL
        episode.completed += outcome == GOAL or outcome == ADVANCE or outcome == FINISH
        if successor != episode.state:
            episode.state = successor
            if outcome != FINISH and outcome != FAIL and outcome != LAPSE:
                self.instruct(episode, &states[successor])
        return outcome

    cdef inline void instruct(self, Episode* episode, const State* state) noexcept nogil:
        cdef int32_t index, entry, slot, word
        for index in range(INSTRUCTION_LENGTH):
            entry = state.template[index]
            if entry < 0:
                slot, word = ~entry // NAME_WORDS, ~entry % NAME_WORDS
                entry = self.words[episode.tile_of[1 + slot], word]
            episode.instruction[index] = entry

    cdef inline void look(self, Py_ssize_t env, uint8_t* observation) noexcept nogil:
        """The instruction, then the view row by row."""
        cdef const Episode* episode = &self.episodes[env]
        cdef int32_t row, column, heading = episode.heading, stride = episode.size + 2 * PADDING
        cdef bint turns = self.turns
        cdef const uint8_t* here = &self.grids[env, episode.cell]
        memcpy(observation, episode.instruction, INSTRUCTION_LENGTH)
        observation += INSTRUCTION_LENGTH
        for row in range(VIEW):
            for column in range(VIEW):
                observation[VIEW * row + column] = here[seen_offset(heading, stride, turns, row, column)]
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
        board.episode, board.grid = episode, &self.grids[env, 0]
        board.layout, board.shape = &self.layouts[layout], &self.shapes[shape]
        board.states, board.distractors = &self.states[board.shape.first_state], &self.pools[board.shape.distractors]
        board.stride, board.turns, board.beyond = board.layout.size + 2 * PADDING, self.turns, self.beyond

        episode.shape, episode.size, episode.horizon = shape, board.layout.size, board.layout.horizon
        episode.state = episode.steps = episode.violations = episode.completed = episode.ended = 0
        memset(episode.letter_of, 0, MAX_TILES)
        for slot in range(board.shape.slots):
            pool = &self.pools[board.shape.pools[slot]]
            tile = pool.tiles[below(episode, pool.count)] if self.orders is None else self.orders[env, 1 + slot]
            while episode.letter_of[tile]:
                tile = pool.tiles[below(episode, pool.count)]
            episode.letter_of[tile], episode.tile_of[slot + 1] = slot + 1, tile
        self.instruct(episode, board.states)
        if board.shape.family == COMPOSITE:
            return lay_fair(&board, self.attempts, scratch)
        lay_atomic(&board)
        return True
