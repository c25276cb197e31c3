import numpy as np
import pytest
from pymoo.constraints.as_obj import ConstraintsAsObjective
from pymoo.constraints.as_penalty import ConstraintsAsPenalty
from pymoo.constraints.from_bounds import ConstraintsFromBounds
from pymoo.core import variable
from pymoo.core.problem import ElementwiseProblem
from pymoo.problems import get_problem
from pymoo.problems.functional import FunctionalProblem

from saea import Binary, InputError, Integer, Real, minimize
from saea.problem.adapters import from_arrays, from_pymoo


class Mixed(ElementwiseProblem):
    def __init__(self):
        variables = {
            "on": variable.Binary(),
            "f1": variable.Integer(bounds=(1, 3)),
            "x": variable.Real(bounds=(0, 2)),
            "shape": variable.Choice(options=[(1, 2), (3, 4)]),
        }
        super().__init__(vars=variables, n_obj=1, n_eq_constr=1)

    def _evaluate(self, x, out, *args, **kwargs):
        out["F"], out["H"] = x["f1"] * x["shape"][1] + x["on"], x["x"] - 1


def test_a_mixed_pymoo_problem_gets_its_own_objects():
    simulate, problem = from_pymoo(Mixed())
    design = problem.space.designs(np.ones((1, 4)))[0]
    assert simulate(design) == {"output.f1": 13.0, "h1": 1.0}
    assert problem.constraints == ("h1 == 0 +- 0.0001",)


def test_a_vectorised_pymoo_problem_gives_the_same_one_by_one():
    simulate, problem = from_pymoo(get_problem("osy"))
    designs = problem.space.designs(np.random.default_rng(0).random((3, 6)))
    assert simulate.many(designs) == list(map(simulate, designs))
    assert len(problem.constraints) == 6


@pytest.mark.parametrize("inner", ["g1", "g3"])  # with inequalities, and with an equality
@pytest.mark.parametrize(
    "wrap",
    [
        ConstraintsAsPenalty,
        ConstraintsAsObjective,
        lambda problem: ConstraintsAsObjective(problem, append=False),
        lambda problem: ConstraintsAsPenalty(ConstraintsFromBounds(problem), penalty=7),
    ],
)
def test_a_wrapper_that_folds_in_the_constraints_gives_its_own_objectives(wrap, inner):
    wrapped = wrap(get_problem(inner))
    runs = minimize(wrapped, budget=4, seed=1, method="nsga2").evaluations
    X = runs.filter(regex=r"^x\d").to_numpy()
    expected = wrapped.evaluate(X, return_values_of=["F", "G", "H"], return_as_dictionary=True)
    assert runs.filter(regex=r"^[fgh]\d").to_numpy() == pytest.approx(expected["F"].reshape(4, -1))
    assert runs.feasible.all()


def test_a_wrapped_mixed_problem_keeps_its_variables():
    simulate, problem = from_pymoo(ConstraintsAsObjective(Mixed()))
    design = problem.space.designs(np.ones((1, 4)))[0]
    assert simulate(design) == pytest.approx({"output.f1": 1, "f2": 13}, abs=1e-3)


@pytest.mark.parametrize(
    ("vtypes", "expected", "kind"),
    [
        ([int, np.int64, np.uint8, np.integer, np.dtype("i2"), "int32"], Integer(0, 9), "i"),
        ([variable.Integer], Integer(0, 9), "i"),
        ([bool, np.bool_, np.dtype(bool), "bool"], Binary(), "b"),
        ([None, float, np.float32, "float", object], Real(-0.5, 9.5), "f"),
    ],
)
def test_a_type_may_be_spelled_in_any_way(vtypes, expected, kind):
    for vtype in vtypes:
        got_its_type = FunctionalProblem(
            2, lambda x: x.dtype.kind == kind, xl=-0.5, xu=9.5, vtype=vtype
        )
        simulate, problem = from_pymoo(got_its_type)
        assert list(problem.variables.values()) == [expected] * 2
        assert simulate(problem.centre()) == {"f1": 1}


@pytest.mark.parametrize("vtype", ["whole", [int, float]])
def test_what_is_no_type_is_not_taken_for_real(vtype):
    with pytest.raises(InputError, match="vtype must be a type"):
        from_pymoo(FunctionalProblem(2, sum, xl=0, xu=9, vtype=vtype))


def test_a_run_that_leaves_an_output_unset_fails():
    class Patchy(ElementwiseProblem):
        def _evaluate(self, x, out):
            out["F"] = x[0]
            if x[0] > 0.5:
                out["G"] = -1

    patchy = Patchy(n_var=1, n_ieq_constr=1, xl=0, xu=1)
    runs = minimize(patchy, budget=6, seed=1, method="nsga2").evaluations
    assert set(runs.reason[runs.x1 <= 0.5]) == {"g1 is inf"}
    assert set(runs.status[runs.x1 > 0.5]) == {"ok"}


@pytest.mark.parametrize(
    "answer", [[1, 2, 3], np.array([1, 2, 3]), ([1, 2], [3]), (np.array([1, 2]), 3)]
)
def test_arrays_come_as_objectives_then_constraints(answer):
    simulate, _ = from_arrays(lambda x: answer, [(0, 1)], 2, 1)
    assert simulate({"x1": 0.5}) == {"f1": 1, "f2": 2, "g1": 3}


def test_wrong_shapes_are_named():
    with pytest.raises(InputError, match="returned 2 values"):
        from_arrays(lambda x: [1, 2], [(0, 1)], 3)[0]({"x1": 0.5})
    with pytest.raises(InputError, match="bounds of x2"):
        from_arrays(sum, [(0, 1), (1, 0)], 1)
