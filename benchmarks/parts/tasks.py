"""Tasks on other people's environments, as keywords of `sattl_agents.train`."""

import gymnasium as gym
import minigrid  # noqa: F401

import sattl


def on_the_lake(env, cell, info):
    letter = env.unwrapped.desc.flat[cell]
    return {"hole": letter == b"H", "goal": letter == b"G"}


def in_the_taxi(env, state, info):
    *_, passenger, destination = env.unwrapped.decode(state)
    return {"aboard": passenger == 4, "delivered": passenger == destination}


def on_the_pendulum(env, observation, info):
    cosine, sine, speed = observation
    return {"left": sine > 0.9, "right": sine < -0.9, "up": cosine > 0.95, "slow": abs(speed) < 1}


def on_the_acrobot(env, observation, info):
    cos1, sin1, cos2, sin2, *_ = observation
    return {"left": sin1 > 0.5, "right": sin1 < -0.5, "high": -cos1 - (cos1 * cos2 - sin1 * sin2) > 1}


def on_the_cart(env, observation, info):
    position, _, angle, _ = observation
    return {"left": position < -0.5, "right": position > 0.5, "fallen": abs(angle) > 0.2}


TAXI = max(name for name in gym.registry if name.startswith("Taxi-"))
TASKS = {
    "lake": {"env": "FrozenLake8x8-v1", "labeller": on_the_lake, "formula": "-hole U goal"},
    "door": {
        "env": "MiniGrid-DoorKey-6x6-v0",
        "labeller": sattl.minigrid_labeller,
        "formula": "F carrying_key ; F open_door ; F goal",
    },
    "taxi": {"env": TAXI, "labeller": in_the_taxi, "formula": "F aboard ; F delivered"},
    "pendulum": {"env": "Pendulum-v1", "labeller": on_the_pendulum, "formula": "F left ; F right ; F (up & slow)"},
    # LTLf pays only at its end.
    "acrobot": {
        "env": "Acrobot-v1",
        "labeller": on_the_acrobot,
        "formula": sattl.parse_ltlf("F left & F right & F high"),
    },
    "cart": {
        "env": "CartPole-v1",
        "labeller": on_the_cart,
        "formula": sattl.parse_ltlf("G !fallen & F(left & F right)"),
    },
}
