import json
import shutil
from random import Random

import pytest

import sattl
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
LABELS = reference.letters("abc")


def run(task, trace, **rules):
    return [(step.reward, step.finished, step.failed) for step in map(sattl.Monitor(task, **rules).step, trace)]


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
        ("[2] # the terminal states\n", "", 2, "list of terminal states"),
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
        machine, written = reward_machine(result.stdout), written + 1
        for trace in (rng.choices(LABELS, k=6) for _ in range(10)):
            assert run(machine, trace) == run(formula, trace, **{"finish": "first"} if is_ltlf else {})
    assert written > 80


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["G !a", "--ltlf", "spot", "--format", "rm"], "--finish first"),
        (['F "a b"', "--format", "rm"], "cannot hold the atom 'a b'"),
        (["F a", "--format", "rm", "--finish", "end"], "rule for LTLf"),
        (["F a", "--finish", "end"], "--format rm"),
        (["door.txt", "--reward-machine", "--format", "hoa"], "rm, as dot"),
        (["door.txt", "--reward-machine", "--ltlf", "spot"], "not both"),
    ],
)
def test_compile_says_why_not(cli, door, monkeypatch, arguments, cause):
    monkeypatch.chdir(door.parent)
    result = cli("compile", *arguments)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_compile_draws_and_rewrites_one(cli, door):
    assert cli("compile", "--reward-machine", door, "--format", "rm").stdout == DOOR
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
