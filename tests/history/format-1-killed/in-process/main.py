from model import simulate

import saea

problem = saea.Problem({"x": saea.Real(0, 1), "y": saea.Real(0, 1)}, {"a": "min", "b": "min"})
saea.minimize(simulate, problem, budget=6, seed=1, path="s.db")
