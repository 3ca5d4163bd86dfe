"""The runner's loops over a batch. `runs` and `tasks` are its `monitors` and its `current`."""

from libc.stdint cimport int64_t, uint8_t

from sattl.dfa.triples cimport address
from sattl.machines.kernel cimport ACCEPTING, FAILED, FINISHED, VIOLATED, ending_of
from sattl.machines.run cimport Run

import numpy as np

from sattl.episodes.scores import Scores
from sattl.episodes.tasks import describe
from sattl.machines.monitor import monitor_of

cdef enum:  # the rows of a step's flags, in the order of the fields of `Scores`
    IS_TERMINATED, IS_TRUNCATED, IS_FINISHED, HAS_FAILED, IS_VIOLATION, IS_ACCEPTING, HAS_PROGRESSED, FLAG_ROWS


def begin_runs(list runs, list tasks, list indices, list drawn):
    """Begin the runs with these indices, each on the task that was drawn for it."""
    for index, task in zip(indices, drawn):
        if task is tasks[index]:
            (<Run> runs[index]).reset()
        else:
            tasks[index] = task
            runs[index] = monitor_of(task.machine)


def step_runs(
    list runs, list tasks, list labels, step, const uint8_t[::1] playing, guesses, uint8_t[::1] ended,
    uint8_t[::1] changed,
):
    """Let each run that is `playing` read its label of a `WorldStep`, and return the `Scores`.

    Episodes that end are marked in `ended`, and those whose state changes in `changed`. A run is None in an episode
    that has no task.
    """
    cdef const int64_t[::1] numbers = step.labels
    cdef const uint8_t[::1] terminated = step.terminated, truncated = step.truncated
    cdef Py_ssize_t index, count = len(runs)
    if not count == numbers.shape[0] == terminated.shape[0] == truncated.shape[0] == playing.shape[0]:
        raise ValueError(f"there are {count} runs, and each array needs an entry for each")
    infos = step.infos
    rewards = np.zeros(count)
    flags = np.zeros((FLAG_ROWS, count), bool)
    counts = np.zeros((2, count), np.int64)
    cdef double* paid = <double*> address(rewards)
    cdef uint8_t* flag = <uint8_t*> address(flags)
    cdef int64_t* counted = <int64_t*> address(counts)
    cdef Run run
    cdef bint is_over
    for index in range(count):
        run = <Run> runs[index]
        if playing[index]:
            is_over = terminated[index]
            if run is not None:
                info = None if infos is None else infos[index]
                guess = 0 if guesses is None or guesses[index] > run.kernel.guesses else guesses[index]
                ending = ending_of(terminated[index], truncated[index])
                run.read(labels[numbers[index]], ending, info, guess, paid + index)
                is_over |= (run.flags & (FINISHED | FAILED)) != 0
                flag[IS_VIOLATION * count + index] = (run.flags & VIOLATED) != 0
                flag[IS_ACCEPTING * count + index] = (run.flags & ACCEPTING) != 0
                if run.has_moved():
                    changed[index] = True
                    if not is_over and not truncated[index]:
                        flag[HAS_PROGRESSED * count + index] = has_progressed(run, tasks[index])
            flag[IS_TERMINATED * count + index] = is_over
            flag[IS_TRUNCATED * count + index] = truncated[index]
            ended[index] = is_over or truncated[index]
        if run is not None:
            flag[IS_FINISHED * count + index] = (run.flags & FINISHED) != 0
            flag[HAS_FAILED * count + index] = (run.flags & FAILED) != 0
            counted[index] = run.violations
            counted[count + index] = run.completed
    return Scores(rewards, flags[0], flags[1], flags[2], flags[3], flags[4], flags[5], flags[6], counts[0], counts[1])


cpdef bint has_progressed(Run run, task) except -1:
    """Whether a run's last step began a new task. With a guide, states that have the same routes count as one."""
    if task.guide is None:
        return run.has_moved()
    cdef dict nodes = task.guide.nodes
    return nodes[run.kernel.to_number(run.before)] != nodes[run.kernel.to_number(run.now)]


def describe_runs(list runs, list tasks, texts, uint8_t[::1] changed):
    """Write anew the text of each run that is marked as `changed`, and clear its mark."""
    cdef Py_ssize_t index
    cdef dict known = None  # by state, for as long as the runs have the same task
    task = None
    for index in range(len(runs)):
        if changed[index]:
            if tasks[index] is not task:
                task = tasks[index]
                known = {}
            state = (<Run> runs[index]).kernel.to_number((<Run> runs[index]).now)
            if state not in known:
                known[state] = describe(task, state)
            texts[index] = known[state]
            changed[index] = False
