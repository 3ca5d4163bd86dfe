"""The runner's loop over a batch."""

from libc.stdint cimport int64_t, uint8_t

from sattl.dfa.triples cimport address
from sattl.machines.kernel cimport ACCEPTING, FAILED, FINISHED, VIOLATED, ending_of
from sattl.machines.run cimport Run

import numpy as np

from sattl.episodes.scores import Scores


def step_runs(
    list runs, list labels, const int64_t[::1] numbers, const uint8_t[::1] terminated, const uint8_t[::1] truncated,
    const uint8_t[::1] playing, infos, guesses,
):
    """Let each run that is `playing` read the label with its number. A run is None in an episode that has no task.

    Returns the `Scores`, in which any change of state counts as progress.
    """
    cdef Py_ssize_t index, count = len(runs)
    if not count == numbers.shape[0] == terminated.shape[0] == truncated.shape[0] == playing.shape[0]:
        raise ValueError(f"there are {count} runs, and each array needs an entry for each")
    rewards, flags, counts = np.zeros(count), np.zeros((7, count), bool), np.zeros((2, count), np.int64)
    cdef double* paid = <double*> address(rewards)
    cdef uint8_t* flag = <uint8_t*> address(flags)
    cdef int64_t* counted = <int64_t*> address(counts)
    cdef Run run
    for index in range(count):
        flag[index] = playing[index] & terminated[index]
        flag[count + index] = playing[index] & truncated[index]
        if runs[index] is None:
            continue
        run = runs[index]
        if playing[index]:
            run.read(
                labels[numbers[index]],
                ending_of(terminated[index], truncated[index]),
                None if infos is None else infos[index],
                0 if guesses is None else guesses[index],
                paid + index,
            )
            flag[index] |= (run.flags & (FINISHED | FAILED)) != 0
            flag[4 * count + index] = (run.flags & VIOLATED) != 0
            flag[5 * count + index] = (run.flags & ACCEPTING) != 0
            flag[6 * count + index] = run.has_moved() and not (flag[index] or truncated[index])
        flag[2 * count + index] = (run.flags & FINISHED) != 0
        flag[3 * count + index] = (run.flags & FAILED) != 0
        counted[index] = run.violations
        counted[count + index] = run.completed
    return Scores(rewards, flags[0], flags[1], flags[2], flags[3], flags[4], flags[5], flags[6], counts[0], counts[1])
