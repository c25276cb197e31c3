from saea.benchmark import compare

found = compare("zdt1", methods=["nsga2", "pymoo-nsga2"], budget=40, seeds=2, workers=1)
print(found)
print(found.summary[["method", "gap", "igd_plus"]])  # also .runs, .convergence and .tests
