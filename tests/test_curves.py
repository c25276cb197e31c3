import json
import math
import pickle
from base64 import b64decode, b64encode

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from saea import curves
from saea.curves import Curve, compact, for_user, from_json, left_out, to_json, within_limit
from saea.simulators.plain import plain


def test_a_curve_is_a_value_that_numpy_reads_in_place():
    curve = Curve([1, math.nan, 3])
    assert curve == pickle.loads(pickle.dumps(curve)) != Curve(curve, is_column=True)
    assert Curve(np.arange(2.0).tobytes()) == [0, 1]
    view = np.asarray(curve)
    assert np.shares_memory(view, np.asarray(curve)) and not view.flags.writeable


def lists_of(leaves):
    return st.recursive(st.lists(leaves, max_size=3), lambda rows: st.lists(rows, max_size=3))


@given(
    st.one_of(*map(lists_of, [st.floats(), st.integers(), st.booleans(), st.none() | st.text()]))
)
def test_any_list_comes_back_as_it_was(items):
    text = to_json(plain({"v": items}), lambda values: b64encode(values).decode())
    assert json.dumps(for_user(from_json(text, b64decode))) == json.dumps({"v": items})


class Tensor:
    shape = (2, 2)

    def tolist(self):
        return [[1.0, 2.0], [3.0, 4.0]]


@pytest.mark.parametrize(
    "given",
    [
        np.array([[1, 3], [2, 4]], dtype=np.float32).T,
        [np.array([1.0, 2.0]), (3, np.float64(4))],
        Tensor(),
    ],
)
def test_arrays_of_any_make_become_one_curve(given):
    curve = plain(given)
    assert isinstance(curve, Curve) and np.asarray(curve).tolist() == [[1, 2], [3, 4]]


def test_a_series_is_a_curve_unless_it_has_names_and_a_mask_is_never_dropped():
    assert plain(pd.Series([1.5, 2.5], index=[0.1, 0.2])) == Curve([1.5, 2.5])
    assert plain(pd.Series({"a": 1.5, "b": 2.5})) == {"a": 1.5, "b": 2.5}
    assert plain(np.ma.array([1.5, 2.5], mask=[0, 1])) == [1.5, None]


def test_an_endless_array_is_refused_without_being_copied():
    assert plain(np.broadcast_to(1.0, (10**6, 10**6))) == left_out(10**12)
    assert compact([[0.0] * 10**5] * 10**5) == left_out(10**10)


def test_needed_curves_come_first_when_room_is_short(monkeypatch):
    monkeypatch.setattr(curves, "MOST_VALUES", 10)
    outputs = {"long": Curve(range(5)), "short": Curve(range(2)), "needed": Curve(range(7))}
    outputs |= {"column": Curve(range(4), is_column=True), "mass": 2.0}
    assert within_limit(outputs, ["needed"]) == outputs | {"long": left_out(5), "column": 3}
