import saea
from pymoo.problems import get_problem

settings = saea.Settings(population=10, true_generations=3, retrain_every=4)
result = saea.minimize(
    get_problem("zdt1", n_var=5), budget=60, seed=1, method="saea-classic", settings=settings
)
print(result.evaluations.origin.value_counts(), result.counts)
