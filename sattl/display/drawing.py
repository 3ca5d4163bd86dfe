"""An automaton as it is drawn, whatever its kind: as DOT, in a notebook, or beside an episode."""

from typing import Literal, NamedTuple


class State(NamedTuple):
    """One circle of a drawing.

    Attributes:
        shape: as DOT names it. A double circle accepts, and a double octagon fails.
        is_dead: whether no run accepts from here. A picture leaves it out, and notes what leads to it instead.
        mark: whether the run is here now, or failed here.
        warning: a note beside it, of what is a violation there.
        layer: its row in a picture. The lowest number is at the top.
    """

    number: int
    shape: Literal["circle", "doublecircle", "doubleoctagon"] = "circle"
    is_dead: bool = False
    mark: Literal["", "current", "failed"] = ""
    warning: str = ""
    layer: int = 0


class Arrow(NamedTuple):
    """One edge, between the states with these numbers."""

    source: int
    target: int
    text: str
    is_jump: bool = False  # it reads no label
    is_taken: bool = False  # by the run that is shown


class Drawing(NamedTuple):
    """The states, of which the first is the start, and the arrows."""

    states: list[State]
    arrows: list[Arrow]

    def laid_out(self) -> "Drawing":
        """For a picture: the live states in layers, with one arrow for each pair."""
        start = self.states[0].number
        dead = {state.number for state in self.states if state.is_dead} - {start}
        texts: dict[tuple[int, int, bool], list[str]] = {}
        for arrow in self.arrows:
            texts.setdefault((arrow.source, arrow.target, arrow.is_jump), []).append(arrow.text)
        arrows = [Arrow(source, target, "\n".join(parts), jump) for (source, target, jump), parts in texts.items()]

        layers = _layers(start, arrows)

        def placed(state: State) -> State:
            fatal = [one.text for one in arrows if one.source == state.number and one.target in dead]
            return state._replace(layer=layers.get(state.number, 0), warning=", ".join(fatal))

        live = [placed(state) for state in self.states if state.number not in dead]
        return Drawing(live, [one for one in arrows if dead.isdisjoint(one[:2])])


def _layers(start: int, arrows: list[Arrow]) -> dict[int, int]:
    """By state, the longest way to it from the start, over the arrows that close no cycle of a depth-first search."""
    seen = {start}
    finished = []

    def visit(state: int) -> None:
        for arrow in arrows:
            if arrow.source == state and arrow.target not in seen:
                seen.add(arrow.target)
                visit(arrow.target)
        finished.append(state)

    visit(start)
    layers: dict[int, int] = {}
    for state in reversed(finished):
        above = (layers[arrow.source] for arrow in arrows if arrow.target == state and arrow.source in layers)
        layers[state] = 1 + max(above, default=-1)
    return layers
