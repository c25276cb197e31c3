import saea


def simulate(design):
    thickness, ribs = design["thickness"], design["ribs"]
    stiffness = thickness**2 * ribs**0.5
    return {"mass": 0.2 * thickness + 0.1 * ribs, "stiffness": stiffness, "stress": 3e3 / stiffness}


problem = saea.Problem(
    variables={"thickness": saea.Real(1, 12), "ribs": saea.Integer(2, 8)},
    objectives={"mass": "min", "stiffness": "max"},
    constraints=["stress <= 200", "thickness * ribs <= 60"],
)
result = saea.minimize(simulate, problem, budget=30, seed=1, path="bracket.db")
print(result.front)  # true evaluations, in your names and units
print(result.pick())  # the knee
result.report("bracket.html")
