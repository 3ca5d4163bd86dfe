import json

import pytest

LAKE = ("--env", "FrozenLake-v1", "--labeller", "tests.support.mdps:lake_labeller")


@pytest.mark.parametrize("task", [("-hole U goal",), ("!hole U goal", "--ltlf", "spot")])
def test_it_gives_the_best_chance_and_names_the_time_limit_that_it_left_out(cli, task):
    result = cli("solve", *task, *LAKE)
    assert (result.exit_code, result.stdout.split("\n")[0]) == (0, "best chance: 0.823529")
    assert "--horizon 100" in result.stderr
    found = json.loads(cli("solve", *task, *LAKE, "--horizon", 6, "--json").stdout)
    assert found == pytest.approx({"probability": 1 / 243, "error": 0, "states": 11, "horizon": 6, "time_limit": 100})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("F goal", "--env", "FrozenLak-v1", *LAKE[2:]), "the environment raised NameNotFound"),
        (("F goal", "--env", "CartPole-v1", *LAKE[2:]), "no finite model"),
        (("F goal", "--env", "Taxi-v4", *LAKE[2:]), "the labeller raised"),
        (("F goal", "--env", "builtins:dict", *LAKE[2:]), "one Gymnasium environment"),
        (("F gaol", *LAKE), "Did you mean 'goal'"),
    ],
)
def test_bad_input(cli, arguments, cause):
    result = cli("solve", *arguments)
    assert result.exit_code == 2 and cause in result.stderr
