import ast
import json
import shutil
from random import Random

import pytest

import sattl
from sattl.formats.reward_machine import parse_reward_machine
from sattl.logic.generation import random_formula, random_ltlf
from tests.support import reference
from tests.support.machines import random_reward_machine, reward_machine

DOOR = """0 # the initial state
[2] # the terminal states
(0,0,'!k&!x',ConstantRewardFunction(0))
(0,1,'k&!x',ConstantRewardFunction(0))
(1,1,'!d&!x',ConstantRewardFunction(0))
(1,2,'d&!x',ConstantRewardFunction(1))
"""
TWO_ENDINGS = """0 # the initial state
[1, 2] # the terminal states; failing: [2]
(0,0,'!lava&!key',ConstantRewardFunction(0))
(0,1,'key',ConstantRewardFunction(1))
(0,2,'lava&!key',ConstantRewardFunction(-1))
"""
LABELS = reference.letters("abc")


def run(task, trace, **rules):
    return [(step.reward, step.finished, step.failed) for step in map(sattl.Monitor(task, **rules).step, trace)]


def outcome(text, trace, missing_edge=None):
    """How a run of this file ends, and its return."""
    steps = run(parse_reward_machine(text, "test", {}, missing_edge), trace)
    _, finished, failed = steps[-1]
    return "finished" if finished else "failed" if failed else "running", sum(reward for reward, *_ in steps)


def run_as_toro_icarte(text, trace):
    """(reward, done) for each step until it is done, by the rules of Toro Icarte et al.'s reader."""
    initial, terminal, *edges = (
        ast.literal_eval(line) for line in text.replace("ConstantRewardFunction", "").splitlines()
    )
    table = {}  # all terminal states are -1, and a later edge between two states replaces an earlier one
    for source, target, guard, reward in edges:
        if source not in terminal:
            table.setdefault(source, {})[-1 if target in terminal else target] = guard, reward

    def is_true(literal, label):
        name = literal.lstrip("!")
        return (name == "True" or (name != "False" and name in label)) != bool(literal.count("!") % 2)

    def holds(guard, label):
        return any(all(is_true(literal, label) for literal in option.split("&")) for option in guard.split("|"))

    state = initial
    for label in trace:
        leaving = table[state]
        state = next((target for target, (guard, _) in leaving.items() if holds(guard, label)), -1)
        yield leaving[state][1] if state in leaving else 0, state == -1  # the reward is looked up by the two states
        if state == -1:
            return


def require_same_pay(written, task, rng, **rules):
    """Read back, `written` runs as `task` does. The other reader pays the same, and is done at most a step later."""
    machine = parse_reward_machine(written, "written", {}, None)
    for trace in (rng.choices(LABELS, k=6) for _ in range(10)):
        steps = run(task, trace, **rules)
        assert run(machine, trace) == steps
        theirs = list(run_as_toro_icarte(written, trace))
        assert [reward for reward, _ in theirs] == [reward for reward, *_ in steps[: len(theirs)]]
        over = [finished or failed for _, finished, failed in steps]
        assert [done for _, done in theirs] in (over[: len(theirs)], [False, *over][: len(theirs)])


def random_file(rng):
    """With several terminal states, parallel edges, overlapping guards, labels with no edge and negative states."""
    states = rng.sample(range(-2, 6), 6)
    terminal = states[rng.randint(1, 5) :]
    lines = [str(states[0]), f"{terminal} # failing: {rng.sample(terminal, rng.randint(0, len(terminal)))}"]
    for source in [states[0], *rng.choices(states, k=14)]:
        options = ("&".join(rng.choices(["a", "b", "c", "!a", "!!b", "!c", "true"], k=2)) for _ in range(2))
        lines.append(f"({source},{rng.choice(states)},'{'|'.join(options)}',{rng.randint(-2, 2) / 2})")
    return "\n".join(lines)


@pytest.fixture
def door(tmp_path):
    (tmp_path / "door.txt").write_text(DOOR)
    return tmp_path / "door.txt"


def test_runs_equal_the_reference():
    rng = Random(0)
    for _ in range(300):
        machine, trace = random_reward_machine(rng), rng.choices(LABELS, k=6)
        assert run(machine, trace) == list(reference.reward_machine_run(machine, trace))


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: text.replace("\n", "\r\n"), "utf-8-sig"),
        (lambda text: "# A door\n\n" + text.replace(",", " , ").replace("\n", " \t\n\n"), "utf-16"),
        (lambda text: text.replace("'", '"').replace("&", " & ").replace("(1))", "(1.0e0)),").strip(), "utf-8"),
    ],
)
def test_files_as_people_save_them(door, change, encoding):
    clean = sattl.load_reward_machine(door)
    door.write_bytes(change(DOOR).encode(encoding))
    assert vars(sattl.load_reward_machine(door)) == vars(clean)
    assert run(clean, [{"k"}, set(), {"d"}]) == [(0, False, False), (0, False, False), (1, True, False)]


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("0 # the initial state", "start", 1, "initial state"),
        ("0 # the initial state", "7", 1, "no edge leaves"),
        ("[2]", "2", 2, "list of terminal states"),
        ("states", "states; failing: [lava]", 2, "by their numbers"),
        ("states", "states; failing: 2 or 3", 2, "by their numbers"),
        ("(1))", "(1))\n# Failing: [7]", 7, "must be terminal"),
        ("'k&!x'", "'k&!true'", 4, "is a constant"),
        ("[2]", "[0]", 2, "cannot be terminal"),
        ("states", "states; failing: [1]", 2, "must be terminal"),
        ("'k&!x'", "'k&'", 4, "must be an edge"),
        ("'k&!x'", "'(k|d)&x'", 4, "unexpected '\\('"),
        ("'k&!x'", "‘k&!x’", 4, "unexpected '‘'"),
        ("(1))", "(1)", 6, "stops early"),
        ("(1))", "(1e999))", 6, "finite"),
        ("(1))", "())", 6, "one finite number"),
        ("(1))", "(print('evaluated')))", 6, "must be an edge"),
        ("ConstantRewardFunction(1)", "RewardControl()", 6, "RewardControl reads the environment"),
        (DOOR, "", 1, "stops before the initial state"),
        (DOOR, "0\n[]\n", 2, "stops before an edge"),
    ],
)
def test_a_malformed_file_names_its_line(door, capsys, old, new, line, cause):
    door.write_text(DOOR.replace(old, new), encoding="utf-8")
    with pytest.raises(sattl.ParseError, match=f"door.txt, line {line}, .*{cause}"):
        sattl.load_reward_machine(door)
    assert not capsys.readouterr().out


@pytest.mark.parametrize(
    "comment",
    [
        "; failing: [2]",
        "; Failing: [2]",
        " FAILING = 2",
        "\n# failing: [ 2, ]",
        "\n#Failure states {2}",
        " failed: [2].",
    ],
)
def test_a_comment_names_the_failing_states_however_it_is_typed(comment):
    text = TWO_ENDINGS.replace("(1))", "(-1))").replace("; failing: [2]", "{}")  # so the rewards do not tell
    for typed in (text.format(comment), f"#{comment}\n{text.format('')}", f"{text.format('')}#{comment}"):
        assert [outcome(typed, [{atom}]) for atom in ("key", "lava")] == [("finished", -1), ("failed", -1)]


@pytest.mark.parametrize(
    ("comment", "lava"),
    [("", "failed"), ("; failure: -1, and failing: lava", "failed"), ("; failing: []", "finished")],
)
def test_unless_a_comment_says_so_a_terminal_state_that_never_pays_is_no_goal(comment, lava):
    text = TWO_ENDINGS.replace("; failing: [2]", comment)
    assert [outcome(text, [{atom}]) for atom in ("key", "lava")] == [("finished", 1), (lava, -1)]


@pytest.mark.parametrize("true", ["True", "true", "TRUE", "!False", "false|true"])
def test_the_constants_have_any_case(true):
    assert outcome(f"0\n[1]\n(0,1,'key',1)\n(0,0,'{true}',0)", [set(), {"key"}]) == ("finished", 1)


@pytest.mark.parametrize(
    "text",
    [
        "0\n[5]\n(0,3,'tea',ConstantRewardFunction(0))\n(3,5,'cup',ConstantRewardFunction(2))",
        "0\n{5}\n(0,3,'tea',0)\n(3,5,'cup',2)\n(5,5,'True',0)",
        "0\n(0, 3, 'tea', 0)\n(3, 5, 'cup', 2)\n(5, 5, 'True', 0)",
        "0\n(0, 3, 'tea', 0)\n(3, 5, 'cup', 2.0)",
    ],
)
def test_a_file_without_loops_needs_a_choice(cli, tmp_path, text):
    path = tmp_path / "tea.txt"
    path.write_text(text)
    with pytest.raises(sattl.SattlError, match="--missing-edge stay"):
        sattl.load_reward_machine(path)
    with pytest.raises(sattl.SattlError, match="Did you mean 'stay'"):
        sattl.load_reward_machine(path, missing_edge="Stay")
    assert cli("compile", "--reward-machine", path).exit_code == 2
    assert "0 -> 0" in cli("compile", "--reward-machine", path, "--missing-edge", "stay").stdout
    trace = [set(), {"tea"}, {"tea"}, {"cup"}]
    assert [outcome(text, trace, choice) for choice in ("stay", "fail")] == [("finished", 2), ("failed", 0)]


def test_with_no_list_a_dead_end_fails_unless_it_pays():
    assert outcome("0\n(0,1,'lava',0)\n(0,0,'True',0)", [set(), {"lava"}]) == ("failed", 0)
    assert outcome("0\n(0,1,'key',1)\n(0,0,'True',0)\n(1,1,'True',1)", [{"key"}, set()]) == ("running", 2)


def test_reward_functions_read_the_info():
    machine = reward_machine(
        "0\n[]\n(0,0,'a',Speed(2))\n(0,0,'True',ConstantRewardFunction(1))", Speed=lambda info, k: k * info["v"]
    )
    monitor = sattl.Monitor(machine)
    assert [monitor.step({"a"}, info={"v": 3}).reward, monitor.step(()).reward] == [6, 1]
    assert sattl.BatchMonitor(machine, 2).step([{"a"}, ()], infos=[{"v": 4}, {}]).reward.tolist() == [8, 1]
    for call, cause in (
        (lambda: monitor.step({"a"}), "Pass its info"),
        (lambda: sattl.BatchMonitor(machine, 1).step([{"a"}]), "Pass its info"),
        (lambda: monitor.step({"a"}, info={"v": float("nan")}), "finite number"),
        (lambda: monitor.machine.tabulate([()]), "no table"),
        (lambda: sattl.Monitor(machine, rewards=sattl.Rewards()), "rewards in its file"),
        (lambda: sattl.Monitor(machine, shaping=sattl.Shaping(discount=1)), "never be finished"),
    ):
        with pytest.raises(sattl.SattlError, match=cause):
            call()


def test_what_compile_writes_pays_as_the_formula_does(cli):
    rng, written = Random(1), 0
    for _ in range(120):
        is_ltlf = rng.random() < 0.5
        formula = (
            random_ltlf(rng, rng.randint(2, 10), "abc") if is_ltlf else random_formula(rng, rng.randint(1, 3), "abc")
        )
        result = cli("compile", formula, "--format", "rm", *["--ltlf", "spot", "--finish", "first"] * is_ltlf)
        if result.exit_code:
            assert "end" in str(formula) and "not told when an episode ends" in result.stderr
            continue
        written += 1
        require_same_pay(result.stdout, formula, rng, **{"finish": "first"} if is_ltlf else {})
    assert written > 80


def test_what_compile_writes_pays_as_the_file_that_it_read_does(cli, tmp_path):
    rng = Random(2)
    for _ in range(200):
        (tmp_path / "in.txt").write_text(random_file(rng))
        choice = rng.choice(["fail", "stay"])
        result = cli("compile", "--reward-machine", tmp_path / "in.txt", "--format", "rm", "--missing-edge", choice)
        require_same_pay(result.stdout, sattl.load_reward_machine(tmp_path / "in.txt", missing_edge=choice), rng)


def test_the_key_pays_in_the_other_reader(cli):
    written = cli("compile", "--ltlf", "spot", "!lava U key", "--format", "rm").stdout
    assert list(run_as_toro_icarte(written, [set(), {"key"}])) == [(0, False), (1, True)]
    assert list(run_as_toro_icarte(written, [{"lava"}, {"key"}])) == [(-1, False), (0, True)]
    assert list(run_as_toro_icarte(TWO_ENDINGS, [set(), {"key"}])) == [(0, False), (-1, True)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["G !a", "--ltlf", "spot", "--format", "rm"], "--finish first"),
        (['F "a b"', "--format", "rm"], "cannot hold the atom 'a b'"),
        (["F a", "--format", "rm", "--finish", "end"], "rule for LTLf"),
        (['F "true"', "--format", "rm"], "cannot hold the atom 'true'"),
        (["F a", "--finish", "end"], "--format rm"),
        (["F a", "--missing-edge", "stay"], "is for reward machines"),
        (["door.txt", "--reward-machine", "--format", "hoa"], "rm, as dot"),
        (["door.txt", "--reward-machine", "--ltlf", "spot"], "not both"),
    ],
)
def test_compile_says_why_not(cli, door, monkeypatch, arguments, cause):
    monkeypatch.chdir(door.parent)
    result = cli("compile", *arguments)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_compile_draws_and_rewrites_one(cli, door):
    assert set(DOOR.splitlines()[2:]) < set(cli("compile", "--reward-machine", door, "--format", "rm").stdout.split())
    door.write_text(DOOR.replace("ConstantRewardFunction(1)", "Speed(2)"))
    assert '1 -> 2 [label="2. d&amp;!x / Speed(2)"]' in cli("compile", "--reward-machine", door).stdout
    if shutil.which("dot"):
        cli("compile", "--reward-machine", door, "--out", door.with_suffix(".svg"))
        assert "d&amp;!x" in door.with_suffix(".svg").read_text()


def test_check_runs_any_machine(cli, door):
    result = cli("check", "--reward-machine", door, "--trace", "{k} {} {d}", "--trace", "{k} {x} {d}", "--json")
    traces = json.loads(result.stdout)["traces"]
    assert [(t["satisfied"], t["return"], t["failed_at"]) for t in traces] == [(True, 1, None), (False, 0, 2)]
    assert cli("check", "F a & G !c", "--ltlf", "spot", "--trace", "{} {a} {c}").stdout.splitlines() == [
        "trace: not satisfied (3 steps, decided at step 3)",
        "  Fails G !c",
        "    At step 3, {c}, it owed !c, which does not hold there.",
        "  step 1       +0.00  safe",
        "  step 2       +1.00  {a} makes progress from state 0",
        "  The machine finished at step 2; return +1.00.",
    ]
    wide = " & ".join(f"F a{i}" for i in range(12))
    unpaid = cli("check", wide, "--ltlf", "spot", "--trace", "{a1}").stdout
    assert unpaid.startswith("trace: not satisfied (1 step)\n") and "return" not in unpaid
