import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from saea.search.state import AssistedState, ModelState, dump, load
from saea.surrogate.tuning import Hyperparameters


def some_state(n, seed):
    rng = np.random.default_rng(seed)
    models = ModelState([Hyperparameters(rng.normal(size=9), rng.normal(), 1e-300)], [np.inf])
    start, credited = rng.random((3, n)).T, rng.integers(99, size=n)
    return AssistedState(start, rng.random(3).tolist(), 0.2, credited=credited, models=models)


@given(st.integers(0, 5), st.integers(0, 99))
def test_a_state_comes_back_exactly(n, seed):
    state = some_state(n, seed)
    back = load(dump(state, "mine"), "mine")
    np.testing.assert_array_equal(back.start, state.start, strict=True)
    np.testing.assert_array_equal(back.credited, state.credited, strict=True)
    assert (back.scores, back.population, back.models.errors) == (state.scores, None, [np.inf])
    np.testing.assert_equal(*(vars(one.models.hyperparameters[0]) for one in (back, state)))


@given(st.floats(0.02, 0.99))
def test_a_damaged_state_is_dropped(where):
    dumped = bytearray(dump(some_state(5, 0), "mine"))
    at = int(where * len(dumped))
    assert load(bytes(dumped[:at]), "mine") is None
    dumped[at] ^= 1
    assert load(bytes(dumped), "mine") is None
