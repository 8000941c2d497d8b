"""Each slowdown, staged on a real server, with one dbtop that saw the calm before it and one that did not."""

import pytest

from lab.builds import MAIN_FLAVOURS
from lab.slowdowns import SLOWDOWNS, statements
from lab.slowdowns.judging import watched

# Only a collector of its own gets this one's evidence.
QUICK = {("user_lock", "mariadb")}
CASES = [
    pytest.param(name, flavour, marks=() if (name, flavour) in QUICK else pytest.mark.matrix)
    for name, slowdown in SLOWDOWNS.items()
    for flavour in slowdown.flavours
]


@pytest.mark.parametrize(("name", "flavour"), CASES)
def test_the_first_finding_is_right(name, flavour):
    assert watched(name, flavour, within_s=8).mistakes == []


@pytest.mark.matrix
@pytest.mark.parametrize("flavour", MAIN_FLAVOURS)
@pytest.mark.parametrize("scale", [0.1, 4])
@pytest.mark.parametrize("name", [name for name in SLOWDOWNS if hasattr(statements, name)])
def test_one_statement_is_named_however_many_others_there_are(name, scale, flavour):
    """The trouble begins once dbtop has settled into the cheaper pace of a calm server."""
    assert watched(name, flavour, within_s=8, scale=scale, calm_s=13).mistakes == []
