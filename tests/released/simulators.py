import saea

problem = saea.Problem({"x": saea.Real(0, 2)}, {"area": "max", "cost": "min"})
solver = saea.Command(
    ["awk", 'BEGIN { print "area =", {{x}} ^ 0.5; print "cost =", {{x}} ^ 2 }'], problem, timeout=60
)
print(solver({"x": 1.0}))  # one design: {'area': 1.0, 'cost': 1.0}
result = saea.minimize(solver, problem, budget=6, workers=2, path="awk.db")
