"""What a machine pays along one trace, with the start of an explanation."""

import math
import sys

from sattl.machines.monitor import monitor_of
from sattl.machines.steps import Step

cdef Py_ssize_t LISTED_REWARDS = 1000


cdef class Payments:
    """A trace does not say why it stops, so its last step counts as a time-out.

    A quiet step pays the machine's usual reward, and does nothing of note. Any other is an event.
    """

    cdef public object monitor
    cdef public Py_ssize_t over_at  # the step at which the run finished or failed, or 0
    cdef Py_ssize_t steps, completed, max_events
    cdef object quiet
    cdef dict paid  # how many events paid each reward
    cdef list events, rewards

    def __init__(self, machine, max_events):
        self.monitor, self.max_events = monitor_of(machine), min(max_events, sys.maxsize)
        self.quiet = Step(machine.rewards.step if machine.rewards else 0)
        self.paid, self.events, self.rewards = {}, [], []

    def step(self, label, end):
        if self.over_at:
            return
        self.steps += 1
        step = self.monitor.step(label, False, end)
        if self.steps <= LISTED_REWARDS:
            self.rewards.append(step.reward)
        if step is not self.quiet:
            self.note(step, label, end)

    def result(self):
        monitor, quiet_steps = self.monitor, self.steps - sum(self.paid.values())
        total = math.fsum([reward * times for reward, times in [(self.quiet.reward, quiet_steps), *self.paid.items()]])
        return {
            "finished": monitor.finished,
            "finished_at": self.over_at if monitor.finished else None,
            "finished_without_violation": monitor.finished and not monitor.violations,
            "failed_at": self.over_at if monitor.failed else None,
            "completed": self.completed,
            "violations": monitor.violations,
            "return": round(total, 8),
            "rewards": self.rewards,
            "step_reward": self.quiet.reward,
            "events": self.events,
            "more_events": sum(self.paid.values()) - len(self.events),
            "task": monitor.machine.describe(monitor.state) or None,
        }

    cdef note(self, step, label, end):
        if step == self.quiet and not step.failed:
            self.quiet = step  # a machine returns the same objects again, and `is` costs least
            return
        self.paid[step.reward] = self.paid.get(step.reward, 0) + 1
        self.completed += step.completed
        self.over_at = self.steps * (step.finished or step.failed)
        if len(self.events) < self.max_events:
            kinds = {"completed": step.completed, "violation": step.violation, "failed": step.failed, "paid": True}
            self.events.append(
                {
                    "step": self.steps,
                    "event": max(kinds, key=kinds.get),
                    "label": sorted(label),
                    "task": self.monitor.machine.describe_step(self.monitor.previous_state, label, end),
                    "reward": step.reward,
                }
            )
