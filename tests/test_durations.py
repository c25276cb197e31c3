from datetime import time, timedelta

import pytest

from saea import InputError
from saea.durations import seconds


@pytest.mark.parametrize(
    "value",
    [
        5400,
        "5400",
        "90min",
        "90 m",
        "1.5h",
        "1h 30min",
        "1:30:00",
        time(1, 30),
        timedelta(hours=1.5),
    ],
)
def test_spellings(value):
    assert seconds(value, "timeout") == 5400


def test_days_and_no_limit():
    assert seconds("2-00:00:01", "timeout") == seconds("2 days 1 s", "timeout") == 172801
    assert seconds(None, "timeout") is seconds(float("inf"), "timeout") is None


@pytest.mark.parametrize("value", [0, -1, True, "soon", "1:30", "5ms", "1,5h", float("nan"), [1]])
def test_refusals(value):
    with pytest.raises(InputError, match="timeout must be"):
        seconds(value, "timeout")
