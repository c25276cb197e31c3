"""Sobol's indices, against functions for which they are known."""

import numpy as np
import pytest

import saea
from saea.search.sensitivity import samples, sobol_indices


def box(d, low=0, high=1):
    return {f"x{i + 1}": saea.Real(low, high) for i in range(d)}


def indices(f, d):
    domain = saea.Problem(box(d), {"f": "min"}).domain
    return sobol_indices(lambda X: f(X)[:, None], *samples(domain, 1))


def ishigami(X):
    x, y, z = (np.pi * (2 * X - 1)).T
    return np.sin(x) + 7 * np.sin(y) ** 2 + 0.1 * z**4 * np.sin(x)


@pytest.mark.parametrize("scale", [1, 1e-200, 1e300])
def test_ishigami(scale):
    found = indices(lambda X: scale * (ishigami(X) + 1000), 3)
    np.testing.assert_allclose(found.first[:, 0], [0.3139, 0.4424, 0], atol=0.01)
    np.testing.assert_allclose(found.total[:, 0], [0.5576, 0.4424, 0.2437], atol=0.01)
    np.testing.assert_allclose(found.share[:, 0], [0.4357, 0.4424, 0.1218], atol=0.01)


def test_sobols_g_function():
    a = np.array([0, 1, 4.5, 9, 99, 99, 99, 99])
    found = indices(lambda X: np.prod((np.abs(4 * X - 2) + a) / (1 + a), axis=1), 8)
    alone = 1 / (3 * (1 + a) ** 2)
    variance = np.prod(1 + alone) - 1
    np.testing.assert_allclose(found.first[:, 0], alone / variance, atol=0.01)
    total = alone * (variance + 1) / (1 + alone) / variance
    np.testing.assert_allclose(found.total[:, 0], total, atol=0.01)


def test_a_constant_has_no_shares_and_gaps_are_left_out():
    assert not indices(lambda X: 3 + 1e-15 * X[:, 0], 2).share.any()
    assert not indices(lambda X: np.nan * X[:, 0], 2).share.any()
    gappy = indices(lambda X: np.where(X[:, 1] < 0.2, np.nan, X[:, 0]), 2)
    np.testing.assert_allclose(gappy.share[:, 0], [1, 0], atol=1e-9)


def studied(problem, simulate, n):
    options = {"method": "nsga2", "seed": 1, "settings": {"population": n}}
    return saea.minimize(simulate, problem, budget=n, **options)


def test_the_models_give_them_in_the_users_units_for_any_kind_of_variable():
    variables = box(2, -1, 1) | {
        "k": saea.Real(1, 100, log=True),
        "alloy": saea.Choice(["a", "b", "c"]),
        "load": saea.Real(5, 5),
    }

    def simulate(d):
        step = {"a": -1, "b": 1, "c": 0}[d["alloy"]]
        return {"sum": d["x1"] + 2 * d["x2"] + step, "joint": d["x1"] * d["x2"] + np.log10(d["k"])}

    problem = saea.Problem(variables, {"sum": "max", "3 * x1": "min"}, "joint <= 1")
    result = studied(problem, simulate, 50)
    table = result.sensitivity()
    assert list(table.index) == ["x1", "x2", "k", "alloy"]
    expected = {"sum": [1 / 7, 4 / 7, 0, 2 / 7], "3 * x1": [1, 0, 0, 0]}
    expected["joint"] = [1 / 8, 1 / 8, 3 / 4, 0]
    np.testing.assert_allclose(table[[*expected]].T, [*expected.values()], atol=0.02)
    np.testing.assert_allclose(result.sensitivity("first").joint, [0, 0, 0.75, 0], atol=0.02)
    np.testing.assert_allclose(result.sensitivity("total").joint, [0.25, 0.25, 0.75, 0], atol=0.02)
    assert all(table.attrs["valid"].values())
    with pytest.raises(saea.InputError, match="kind is"):
        result.sensitivity("main")


def test_the_gates_refuse_noise_and_a_study_of_one_corner():
    rng = np.random.default_rng(0)
    problem = saea.Problem(box(2), {"plane": "min", "noise": "min"})
    result = studied(problem, lambda d: {"plane": d["x1"], "noise": rng.normal()}, 30)
    assert result.sensitivity().attrs["trusted"] == {"plane": True, "noise": False}
    wider = saea.Result(saea.Problem(box(2, 0, 10), {"plane": "min"}), result.records)
    verdict = wider.sensitivity().attrs
    assert verdict["valid"]["plane"] and verdict["near"] < 0.5 and not verdict["trusted"]["plane"]


def test_it_is_over_the_designs_that_the_rules_allow():
    problem = saea.Problem(box(2), {"f": "min"}, "x1 <= 0.5")
    table = studied(problem, lambda d: {"f": d["x1"] + d["x2"]}, 12).sensitivity()
    np.testing.assert_allclose(table.f, [0.2, 0.8], atol=0.03)
