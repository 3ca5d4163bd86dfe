"""`sattl equiv`: decides equivalence or implication, and prints traces that tell two formulas apart."""

import sys

import click

from sattl.cli import arguments
from sattl.cli.output import print_json, steps_of, trace_text
from sattl.logic.dialects import DIALECTS
from sattl.logic.semantics import Semantics
from sattl.proofs.languages import compare

# By whether the first formula implies the second, and the second the first.
_RELATIONS = {
    (True, True): "Equivalent.",
    (True, False): "Not equivalent: the first implies the second.",
    (False, True): "Not equivalent: the second implies the first.",
    (False, False): "Not equivalent: neither implies the other.",
}


@click.command("equiv", cls=arguments.Command)
@click.argument("first")
@click.argument("second")
@click.option("--implies", is_flag=True, help="Exit 0 if the first implies the second.")
@arguments.semantics_option
@arguments.exclusive_option
@arguments.ltlf_option
@click.option("--second-ltlf", type=click.Choice(DIALECTS), help="The second formula is LTLf in this dialect.")
@arguments.max_states_option
@arguments.json_option
def command(
    first: str,
    second: str,
    implies: bool,
    semantics: Semantics,
    exclusive: bool,
    ltlf: str | None,
    second_ltlf: str | None,
    max_states: int,
    as_json: bool,
) -> None:
    """Decide whether two formulas have the same traces.

    \b
    sattl equiv "F a ; -b U c" "F a ; F c"
    sattl equiv --ltl "GF a & GF b" "GF(a & b)"
    """
    arguments.require_one_stdin(first, second)
    first_tree = arguments.load_either(first, ltlf)
    second_tree = arguments.load_either(second, second_ltlf or ltlf)
    found = compare(first_tree, second_tree, semantics, exclusive=exclusive, max_states=max_states)
    forward = found.only_first is None
    backward = found.only_second is None
    if as_json:
        relation = {"equivalent": found.equivalent, "first_implies_second": forward, "second_implies_first": backward}
        print_json(relation | {name: steps_of(trace) for name, trace in found._asdict().items()})
    else:
        click.echo(_RELATIONS[forward, backward])
        for which, trace in zip(("first", "second"), found, strict=True):
            if trace:
                click.echo(f"Only the {which} holds on: {trace_text(trace)}")
    sys.exit(not (forward if implies else found.equivalent))
