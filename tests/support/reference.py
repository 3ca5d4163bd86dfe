"""Slow definitions that share no code with the product but its tree classes."""

from functools import cache
from itertools import chain, combinations, product

from sattl.logic import ltlf, syntax


def holds(formula, trace, i, past_the_end=None):
    """LTLf, and so conditions too, at step i.

    Unless it is None, `past_the_end` is the value of every next at the last step, weak or strong. Under a negation it
    is the opposite. So with False, the trace's end discharges nothing.
    """
    opposite = None if past_the_end is None else not past_the_end
    at = lambda child, j: holds(formula.children[child], trace, j, past_the_end)  # noqa: E731
    fails = lambda child: not holds(formula.children[child], trace, i, opposite)  # noqa: E731
    rest = range(i, len(trace))
    match type(formula):
        case ltlf.Atom:
            return formula.name in trace[i]
        case ltlf.Constant:
            return {"true": True, "false": False, "end": i == len(trace) - 1}[formula.name]
        case ltlf.Not:
            return fails(0)
        case ltlf.And:
            return all(holds(child, trace, i, past_the_end) for child in formula.children)
        case ltlf.Or:
            return any(holds(child, trace, i, past_the_end) for child in formula.children)
        case ltlf.Implies:
            return fails(0) or at(1, i)
        case ltlf.Iff:
            return (at(0, i) and at(1, i)) or (fails(0) and fails(1))
        case ltlf.Next:
            return at(0, i + 1) if i + 1 < len(trace) else past_the_end is True
        case ltlf.WeakNext:
            return at(0, i + 1) if i + 1 < len(trace) else past_the_end is not False
        case ltlf.Eventually:
            return any(at(0, j) for j in rest)
        case ltlf.Always:
            return all(at(0, j) for j in rest)
        case ltlf.Until:
            return any(at(1, j) and all(at(0, k) for k in range(i, j)) for j in rest)
        case ltlf.Release:
            return all(at(1, j) or any(at(0, k) for k in range(i, j)) for j in rest)
        case ltlf.AtEnd:
            return at(0, len(trace) - 1)
        case ltlf.Previous:
            return i > 0 and at(0, i - 1)
        case ltlf.WeakPrevious:
            return i == 0 or at(0, i - 1)
        case ltlf.Once:
            return any(at(0, j) for j in range(i + 1))
        case ltlf.Historically:
            return all(at(0, j) for j in range(i + 1))
        case ltlf.Since:
            return any(at(1, j) and all(at(0, k) for k in range(j + 1, i + 1)) for j in range(i + 1))
        case ltlf.PastRelease:
            return all(at(1, j) or any(at(0, k) for k in range(j + 1, i + 1)) for j in range(i + 1))


def holds_for_ever(formula, prefix, cycle):
    """LTL on the infinite trace that repeats `cycle` after `prefix`."""
    labels = [*prefix, *cycle]

    def future(i):
        """From step i on, until every step that can come has come."""
        return [
            j if j < len(labels) else len(prefix) + (j - len(prefix)) % len(cycle)
            for j in range(i, i + len(labels) + 1)
        ]

    @cache
    def at(node, i):
        parts, steps = node.children, future(i)
        match type(node):
            case ltlf.Atom:
                return node.name in labels[i]
            case ltlf.Constant:
                return node.name == "true"
            case ltlf.Not:
                return not at(parts[0], i)
            case ltlf.And:
                return all(at(part, i) for part in parts)
            case ltlf.Or:
                return any(at(part, i) for part in parts)
            case ltlf.Implies:
                return not at(parts[0], i) or at(parts[1], i)
            case ltlf.Iff:
                return at(parts[0], i) == at(parts[1], i)
            case ltlf.Next | ltlf.WeakNext:
                return at(parts[0], steps[1])
            case ltlf.Eventually:
                return any(at(parts[0], j) for j in steps)
            case ltlf.Always:
                return all(at(parts[0], j) for j in steps)
            case ltlf.Until:
                return any(at(parts[1], j) and all(at(parts[0], k) for k in steps[:n]) for n, j in enumerate(steps))
            case ltlf.Release:
                return all(at(parts[1], j) or any(at(parts[0], k) for k in steps[:n]) for n, j in enumerate(steps))

    return at(formula.children[0], 0)


def is_completed(task, trace, i, strict=True):
    """If `strict`, a goal that would not hold if the trace went on needs the safety condition too."""
    is_excused = not holds(task.goal, [*trace, set()], i) and not holds(task.safety, trace, i)
    return holds(task.goal, trace, i) and not (strict and is_excused)


def goal_steps(task, trace, first, last, strict=False):
    return [
        j
        for j in range(first, last + 1)
        if is_completed(task, trace, j, strict) and all(holds(task.safety, trace, k) for k in range(first, j))
    ]


def satisfies(formula, trace, semantics):
    if semantics == "chop":
        return definition_2(formula, trace)

    def completes(tasks, start):
        gap = semantics == "next-step"
        return not tasks or any(
            completes(tasks[1:], j + gap) for j in goal_steps(tasks[0], trace, start, len(trace) - 1, strict=gap)
        )

    return any(completes(tasks, 0) for tasks in sequences(formula))


def definition_2(formula, trace):
    @cache
    def piece(part, first, last):
        if isinstance(part, syntax.Task):
            return bool(goal_steps(part, trace, first, last))
        if isinstance(part, syntax.Choice):
            return any(piece(option, first, last) for option in part.children)
        head, *tail = part.children
        rest = syntax.Sequence(*tail) if len(tail) > 1 else tail[0]
        return any(piece(head, first, cut) and piece(rest, cut + 1, last) for cut in range(first, last))

    return piece(formula, 0, len(trace) - 1)


def sequences(formula):
    if isinstance(formula, syntax.Task):
        return [(formula,)]
    parts = [sequences(child) for child in formula.children]
    return list(chain(*parts)) if isinstance(formula, syntax.Choice) else [sum(ways, ()) for ways in product(*parts)]


def run(formula, trace):
    """The paper's symbolic module over a list of sequences: (reward, finished) per step."""
    offered = safe = sequences(formula)
    for i in range(len(trace)):
        if not safe:
            yield 0.0, True
        elif rests := [tasks[1:] for tasks in safe if is_completed(tasks[0], trace, i)]:
            offered = safe = rests if all(rests) else []
            yield 1.0, not safe
        elif kept := [tasks for tasks in safe if holds(tasks[0].safety, trace, i)]:
            safe = kept
            yield -0.05, False
        else:
            safe = offered
            yield -1.0, False


def letters(atoms):
    return [frozenset(chosen) for size in range(len(atoms) + 1) for chosen in combinations(atoms, size)]


def all_traces(atoms, longest):
    return [list(trace) for length in range(longest + 1) for trace in product(letters(atoms), repeat=length)]


def ltlf_run(formula, trace, finish, labels, terminated, horizon):
    """(reward, finished, failed) per step, under `first` or `end`. Continuations have up to `horizon` steps."""
    over = None
    for length in range(1, len(trace) + 1):
        if over:
            yield 0.0, *over
            continue
        so_far = list(trace[:length])
        last = length == len(trace)
        futures = [so_far + list(rest) for size in range(horizon + 1) for rest in product(labels, repeat=size)]
        is_lost = not any(holds(formula, future, 0) for future in futures)
        if finish == "first":
            finished = holds(formula, so_far, 0)
            failed = not finished and (is_lost or (last and terminated))
        elif last:
            finished = holds(formula, so_far, 0, False if terminated else None)
            failed = not finished
        else:
            finished = all(holds(formula, future, 0, False) for future in futures)
            failed = is_lost
        over = (finished, failed) if finished or failed else None
        yield float(finished - failed), finished, failed


def route_run(route, trace, terminated):
    """What each step does to a route, which is a list of (goal labels, forbidden labels). The last step ends it."""
    tasks = list(route)
    for length, label in enumerate(trace, 1):
        last = length == len(trace)
        goals, forbidden = tasks[0]
        if label in goals:
            tasks.pop(0)
        if label in forbidden:
            yield "violation"
        elif not tasks:
            yield "finish"
        elif last and terminated:
            yield "death"
        elif last and not goals:
            yield "held out"
        else:
            yield "subgoal" if label in goals else "step"
            continue
        return


def reward_machine_run(machine, trace):
    """(reward, finished, failed) per step: the first edge whose guard holds is taken."""
    state, over = machine.initial, None
    for i in range(len(trace)):
        edge = next((edge for edge in machine.edges if edge.source == state and holds(edge.guard, trace, i)), None)
        if over:
            yield 0.0, *over
        elif edge is None:
            yield 0.0, *(over := (False, True))
        else:
            state = edge.target
            over = (True, False) if state in machine.terminal else None
            yield edge.reward, bool(over), False
