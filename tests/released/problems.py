import saea

problem = saea.Problem(
    variables={
        "thickness": saea.Real(1, 12, step=0.5),
        "ribs": saea.Integer(2, 8),
        "alloy": saea.Choice(["6061", "7075"]),
    },
    objectives={
        "mass": saea.Objective("min", expression="0.2 * thickness + 0.1 * ribs", worst=2.5),
        "stiffness": "max",
    },
    constraints=["stress <= 200", "thickness * ribs <= 60"],
)


def simulate(design):
    section = design["thickness"] ** 2 * design["ribs"] ** 0.5
    return {
        "stiffness": section * (1.1 if design["alloy"] == "7075" else 1),
        "stress": 3e3 / section,
    }


print(saea.minimize(simulate, problem, budget=20, seed=1).front)
