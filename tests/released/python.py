import saea
from pymoo.problems import get_problem


# Arrays: the objectives (minimised), then n_constr values (feasible at <= 0).
def fun(x):
    return x[0], (1 - x[0]) ** 2 + x[1], 0.2 - x[0]


result = saea.minimize(fun, bounds=[(0, 1)] * 2, n_obj=2, n_constr=1, budget=15, seed=1)

# Any pymoo problem, with its constraints and mixed variables.
result = saea.minimize(get_problem("zdt1"), budget=200, seed=1, method="nsga2")


# Named: a dict of variables in, a dict of outputs out.
def simulate(design):
    area = design["thickness"] * design["ribs"]
    return {"mass": 0.1 * area, "stiffness": area * design["thickness"], "stress": 900 / area}


problem = saea.Problem(
    variables={"thickness": saea.Real(1, 12), "ribs": saea.Integer(2, 8)},
    objectives={"mass": "min", "stiffness": "max"},
    constraints=["stress <= 200"],
)
result = saea.minimize(simulate, problem, budget=15, seed=1, path="bracket.db")
print(result.front)

known_good = [{"thickness": 4, "ribs": 3}]
first = saea.minimize(simulate, problem, budget=5, initial=known_good)
assert first.evaluations.thickness[0] == 4

more = saea.minimize(simulate, problem, budget=5, initial=first.evaluations)
assert len(more.evaluations) == 10

with saea.Study(problem, path="bracket.db") as study:
    study.add([{"thickness": 6, "ribs": 2, "mass": 1.2, "stiffness": 72, "stress": 75}])
    first, second, third = study.ask(3)
    study.tell(first, simulate(first.design))
    study.fail(second, "mesh failed")

with saea.Study(problem, path="bracket.db") as study:  # later, or in another process
    for trial in study.pending:
        study.tell(trial.id, simulate(trial.design))
    result = study.result()

result = saea.load("bracket.db")  # only reads, so the study may be running

stricter = saea.Problem(problem.variables, problem.objectives, ["stress <= 50"])
print(saea.load("bracket.db", stricter).front)  # the same runs, judged by another problem
