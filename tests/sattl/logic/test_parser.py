import copy
import gc
import pickle
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sattl
from sattl.logic import tree as trees
from sattl.logic.english import to_english
from sattl.logic.generation import random_ltlf
from sattl.logic.syntax import in_paper_fragment
from tests.support.strategies import formulas_over


@pytest.mark.parametrize(
    ("canonical", "spellings"),
    [
        ("-lava U +axe", ["!lava U axe", "~lava until axe", "¬lava U +axe", "−lava U axe", "–lava U(axe) # c"]),
        ("true U (+a | +b)", ["F a | b", "<> a ∨ b", "◇(a or b)", "True U a|b"]),
        ("(+a & -b) U +end", ["G a & -b", "[] a & !b", "□(a&~b)", "a & -b U end"]),
        ("(true U +a ; true U +b) || false U +c", ["F a then F b ∪ False U c"]),
        ("(+a | (+b & -c)) U -end", ["a | b & -c U -end"]),
        ("-(+lava | +water) U +key", ["!(lava | water) U key"]),
        ('+"orange lava" U +"end"', ['"orange\\u0020lava" U "end"']),
        ("(+endzone | +true_goal) U (+Up | +Gold | +order | +चाबी)", ['endzone|true_goal U Up|"Gold"|order|चाबी']),
    ],
)
def test_spellings(canonical, spellings):
    assert [str(sattl.parse(text)) for text in spellings] == [canonical] * len(spellings)


@given(formulas_over(st.text(min_size=1) | st.sampled_from(["U", "F", "end", "or", "a"])))
def test_printing_and_pickling_give_the_same_tree(formula):
    assert sattl.parse(str(formula)) == pickle.loads(pickle.dumps(formula)) == copy.deepcopy(formula) == formula


@pytest.mark.parametrize(
    ("text", "line", "column", "hint"),
    [
        ("F a ;\n  key", 2, 3, "F +key"),
        ("a U b U c", 1, 7, "nested"),
        ("a U (b U c)", 1, 3, "nested"),
        ("(a U b) U (c U d)", 1, 9, "||"),
        ("a U b | c U d", 1, 11, "||"),
        ("F a | F b", 1, 7, "||"),
        ("F (a || b)", 1, 4, "single '|'"),
        ("F a ; (F b || (F c)", 1, 7, "never closed"),
        ("F a)", 1, 4, "closes nothing"),
        ('F "a', 1, 3, "quotation"),
        ('F "\\q"', 1, 3, "escapes"),
        ('F "\\ud800"', 1, 3, "escapes"),
        ("F 2nd", 1, 3, '"2nd"'),
        ("F orange lava", 1, 10, "quotes"),
        ("G(a -> F b)", 1, 5, "--ltlf"),
        ("a U # nothing", 1, 4, "stops after"),
        (" # only a comment", 1, 1, "empty"),
    ],
)
def test_errors_point_at_the_cause(text, line, column, hint):
    with pytest.raises(sattl.ParseError) as caught:
        sattl.parse(text)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.line, error.column) == (line, column)
    assert hint in error.cause
    assert str(error).endswith("\n  " + " " * (column - 1) + "^")


def test_formulas_are_immutable():
    with pytest.raises(AttributeError):
        sattl.parse("F a").children = ()


def test_fragment_and_english():
    assert in_paper_fragment(sattl.parse("(-a | b) U -end ; F c"))
    assert not in_paper_fragment(sattl.parse("F a & b"))
    assert not in_paper_fragment(sattl.parse("F -(a | b)"))
    english = to_english(sattl.parse("-lava & -water U key ; soil U axe | sword"))
    assert english == "Avoid lava and water until you reach key, then stay on soil until you reach axe or sword."
    assert to_english(sattl.parse("G -crash")) == "Avoid crash up to and including the last step."


@pytest.mark.parametrize(
    ("dialect", "text", "in_spot"),
    [
        ("spot", "X a & X[!] b", "X a & X[!] b"),
        ("ltlf2dfa", "WX a & X b", "X a & X[!] b"),
        ("ltlf2dfa", "F last", "F X(0)"),
        ("spot", "GFa", "G F a"),
        ("spot", "FALSE | F1", 'false | "F1"'),
        ("spot", "a -> b -> c", "a -> (b -> c)"),
        ("ltlf2dfa", "a -> b -> c", "(a -> b) -> c"),
        ("spot", "a R b U c", "a R (b U c)"),
        ("ltlf2dfa", "a R b U c", "(a R b) U c"),
        ("spot", "a U b | c", "(a U b) | c"),
        ("spot", "F[1:2!] a", "X[!](a | X[!] a)"),
        ("spot", "F[0,1] a & G[ 1 to 2 ! ] a", "(a | X a) & X[!](a & X[!] a)"),
        ("spot", "F[2:] a & G[1..$!] b", "X X F a & X[!] G b"),
        ("spot", 'a=0 U "b c"=1', '!a U "b c"'),
        ("spot", "F first_match", 'F "first_match"'),
        ("ltlf2dfa", 'F "speed > 3" & F start', 'F "speed > 3" & F start'),
    ],
)
def test_each_dialect_keeps_its_own_meaning(dialect, text, in_spot):
    assert str(sattl.parse_ltlf(text, dialect)) == in_spot


@pytest.mark.parametrize("dialect", ["spot", "ltlf2dfa"])
def test_ltlf_text_reads_back(dialect):
    for seed in range(200):
        formula = random_ltlf(Random(seed), 12)
        assert sattl.compare(formula, sattl.parse_ltlf(sattl.format_ltlf(formula, dialect), dialect)).equivalent


@pytest.mark.parametrize("dialect", [None, "spot", "ltlf2dfa"])
@pytest.mark.filterwarnings("ignore::sattl.SattlWarning")
def test_fuzzed_text_parses_or_is_refused(dialect):
    pieces = [
        *'abFGUXRW()()|&;!-+"\\#[]01 \n',
        "||",
        "->",
        "<->",
        "X[!]",
        "X[2]",
        "true",
        "end",
        "∪",
        "\0",
        "é",
        "/*",
        "a",
        "F a",
    ]
    rng, parsed = Random(0), 0
    for _ in range(4000):
        text = rng.choice(["", " "]).join(rng.choices(pieces, k=rng.randint(0, 6)))
        try:
            tree = sattl.parse_ltlf(text, dialect) if dialect else sattl.parse(text)
        except sattl.ParseError as error:
            assert 1 <= error.line <= text.count("\n") + 1
            assert "^" in str(error)
        else:
            parsed += 1
            again = (sattl.parse_ltlf if dialect else sattl.parse)(str(tree))
            assert again == tree or (dialect and "\0" in text)  # Spot's dialect renames such an atom
    assert parsed > 10


@pytest.mark.parametrize(
    ("dialect", "text", "cause"),
    [
        (None, "F axe & F sword", "no 'and' of tasks"),
        (None, "(F axe) & (F sword)", "no 'and' of tasks"),
        (None, "-a U b & -c U d", "no 'and' of tasks"),
        (None, "F a\nF b", "--each-line"),
        (None, "G O a", "--ltlf ltlf2dfa"),
        (None, "F a && F b", "If this is LTLf"),
        ("spot", "G(a -> O b)", "--ltlf ltlf2dfa"),
        ("spot", "G(a -> Y(b))", "--ltlf ltlf2dfa"),
        ("spot", "a S b", "--ltlf ltlf2dfa"),
        ("spot", "WX a", "weak next is X"),
        ("spot", "G(ask -> F reply)\n!door U key", "--each-line"),
        ("spot", "F a ; F b", "leave out --ltlf"),
        ("spot", "F speed > 3", "comparison"),
        ("spot", "F speed = 3", "comparison"),
        ("spot", "F a and F b", "Write & for"),
        ("spot", "not a", "Write ! for"),
        ("spot", "a U[1,2] b", "Only X, F and G"),
        ("spot", "{a;b}", "PSL"),
        ("spot", "F red key", "operator is missing"),
        ("spot", "a & | b", "belongs here"),
        ("spot", "F é", "double quotes"),
        ("ltlf2dfa", "X[!] a", "--ltlf spot"),
        ("ltlf2dfa", "a W b", "--ltlf spot"),
        ("ltlf2dfa", "G Oa", "write O a"),
        ("ltlf2dfa", "F Key", '"Key"'),
        ("ltlf2dfa", "F redKey", '"redKey"'),
        ("ltlf2dfa", "F Fire", '"Fire"'),
    ],
)
def test_a_syntax_error_names_its_own_cause(dialect, text, cause):
    with pytest.raises(sattl.ParseError) as caught:
        sattl.parse_ltlf(text, dialect) if dialect else sattl.parse(text)
    assert cause in caught.value.cause
    assert ("X[!]" in caught.value.cause) == (text in ("WX a", "a U[1,2] b"))
    assert ("';'" in caught.value.cause) == (text in ("F a\nF b", "F a ; F b"))


def test_threads_build_one_tree_and_unused_trees_are_freed():
    texts = [f"-x{i % 50} U y ; F z" for i in range(2000)]
    sattl.parse("F a"), gc.collect()
    before = len(trees._nodes)
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(sattl.parse, texts))) == 50
    gc.collect()
    assert len(trees._nodes) <= before
