import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from problems import bitstrings
from saea import InputError, ga
from saea.ga.reproduction import REPRODUCTIONS, expected_number, roulette


def test_x_squared():
    result = ga.maximize(bitstrings.x_squared, n_bits=5, seed=1)
    assert (result.bits.tolist(), result.fitness) == ([1] * 5, 961)
    assert result.history["mean"].iloc[-1] > 2 * result.history["mean"].iloc[0]


@given(
    st.integers(1, 12),
    st.integers(1, 9),
    st.sampled_from(list(REPRODUCTIONS)),
    st.sampled_from([1, 2]),
    st.integers(0, 99),
)
def test_the_result_is_the_best_ever_evaluated(n_bits, size, reproduction, points, seed):
    seen = []

    def fitness(bits):
        seen.append(ga.to_int(bits))
        bits[:] = 0  # must not reach the population
        return seen[-1]

    options = {"population": size, "reproduction": reproduction, "points": points, "seed": seed}
    result = ga.maximize(fitness, n_bits, generations=4, **options)
    assert result.fitness == ga.to_int(result.bits) == max(seen)
    assert (result.evaluations, result.found_at) == (5 * size, seen.index(max(seen)) + 1)
    assert result.history["sum"].tolist() == np.reshape(seen, (5, size)).sum(axis=1).tolist()
    again = ga.maximize(ga.to_int, n_bits, generations=4, vectorized=True, **options)
    assert again.history.equals(result.history)


@pytest.mark.parametrize(
    ("options", "stopped", "generations"),
    [
        ({"generations": 3}, "generations", 3),
        ({"target": 2}, "target", 0),
        ({"stall": 4}, "stall", 4),
        ({"max_time": 0}, "time", 0),
    ],
)
def test_stopping(options, stopped, generations):
    result = ga.maximize(lambda bits: 2, 4, seed=0, **options)
    assert (result.stopped, result.history["generation"].iloc[-1]) == (stopped, generations)


def test_a_rising_sum_is_no_stall():
    sums = ga.maximize(sum, 20, seed=0, population=20, stall=3).history["sum"]
    assert 0 < sums.idxmax() == len(sums) - 4


@pytest.mark.parametrize("reproduce", [roulette, expected_number])
@pytest.mark.parametrize(
    ("fitness", "copies"), [([0, 1, 2, 5], [0, 0.5, 1, 2.5]), ([0, 0, 0], [1, 1, 1])]
)
def test_copies_are_proportional_to_fitness(reproduce, fitness, copies):
    rng = np.random.default_rng(0)
    pools = [reproduce(np.array(fitness, float), rng) for _ in range(2000)]
    assert np.bincount(np.ravel(pools)) / 2000 == pytest.approx(copies, rel=0.08)


@given(st.lists(st.integers(1, 99), min_size=1, max_size=20), st.integers(0, 99))
def test_expected_number_is_never_a_whole_copy_off(fitness, seed):
    fitness = np.array(fitness, float)
    pool = expected_number(fitness, np.random.default_rng(seed))
    assert (abs(np.bincount(pool, minlength=len(fitness)) - fitness / fitness.mean()) < 1).all()


def test_the_line_fit_is_as_close_to_polyfit_as_the_coding_allows():
    options = {"ceiling": bitstrings.LINE_CEILING, "vectorized": True, "seed": 1}
    result = ga.minimize(bitstrings.line_error, 20, reproduction="tournament", **options)
    line = ga.decode(result.bits, bitstrings.LINE_FIELDS, gray=True)
    exact = np.polyfit(bitstrings.LINE_X, bitstrings.LINE_Y, 1)
    assert (abs(line - exact) <= np.array([10, 20]) / 1023 / 2).all()
    assert result.cost == pytest.approx(bitstrings.line_error(result.bits))


def test_the_target_of_minimize_is_a_cost():
    result = ga.minimize(sum, 12, ceiling=12, target=0, seed=0)
    assert (result.stopped, result.cost, result.fitness) == ("target", 0, 12)


def test_negative_fitness_is_refused_where_shares_need_it():
    with pytest.raises(InputError, match=r"111 has the negative fitness -1.*raise the ceiling"):
        ga.minimize(sum, 3, ceiling=2, seed=0)
    assert ga.minimize(sum, 3, ceiling=-5, seed=0, reproduction="tournament").cost == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_bits": 0}, "n_bits must be"),
        ({"stall": 0}, "stall must be"),
        ({"generations": True}, "generations must be"),
        ({"population": 2.5}, "population must be"),
        ({"population": ["101", "10"]}, "one length"),
        ({"population": ["1010"]}, "3 bits, got 4"),
        ({"population": np.empty((0, 3))}, "population must be"),
        ({"mutation": 5}, "mutation must be a probability"),
        ({"points": 3}, "points must be a whole number from 1 to 2"),
        ({"reproduction": "wheel"}, "'roulette'"),
        ({"fitness": lambda bits: None}, "finite number a string, got None for [01]{3}"),
        ({"fitness": lambda bits: bits}, "one finite number"),
        ({"fitness": np.sum, "vectorized": True}, "for 100 strings"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        ga.maximize(**{"fitness": sum, "n_bits": 3} | options)


def test_counts_may_be_written_as_floats():
    result = ga.maximize(sum, 3.0, population=1e1, generations=2.0, points=2.0, seed=0)
    assert result.evaluations == 30
    assert ga.next_ascent(sum, 3.0, budget=1e1, seed=0).evaluations == 10
