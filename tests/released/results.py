import saea


def beam(design):
    width, height = design["width"], design["height"]
    return {
        "mass": width * height,
        "stiffness": width * height**3 / 12,
        "stress": 600 / (width * height**2),
    }


problem = saea.Problem(
    {"width": saea.Real(1, 4), "height": saea.Real(2, 8)},
    {"mass": "min", "stiffness": "max"},
    ["stress <= 30"],
)
result = saea.minimize(beam, problem, budget=25, seed=1)
print(result)  # the counts, the recommended design, and whether more budget will pay

knee = result.pick()
light = result.pick(weights={"mass": 3, "stiffness": 1})
stiffest = result.pick(weights={"stiffness": 1}, where=["mass <= 12", "stress <= 20"])
print(stiffest["id"], stiffest["width"], stiffest["height"])

result.report("beam.html")

result.hypervolume({"mass": 32, "stiffness": 0})  # or [32, 0], in your signs and units
result.hypervolume(), result.reference

guess = result.predict([{"width": 2.0, "height": 6.0}])  # or a dict, a DataFrame, an array
print(guess[["stress_predicted", "stress_low", "stress_high", "trusted"]])
