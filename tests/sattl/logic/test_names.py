import pytest

from sattl.logic.names import slip_keys

SLIPS = "hole:hoel hole:ohle hole:hale hole:hle key:keys lava:Lava red_key:RedKey carrying_key:carying_key"
MEANT = "goal1:goal2 goal:goal1 zone_a:zone_b zone12:zone21 ball:wall lock:block red:rod fire:free _:-"


@pytest.mark.parametrize("pair", [*SLIPS.split(), *MEANT.split()])
def test_two_names_share_a_key_only_if_one_is_a_slip_for_the_other(pair):
    one, other = pair.split(":")
    assert bool(slip_keys(one) & slip_keys(other)) == (pair in SLIPS.split())
