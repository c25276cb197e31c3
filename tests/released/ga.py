from saea import ga

result = ga.maximize(lambda bits: ga.to_int(bits) ** 2, n_bits=5, seed=1)
print(result.bits, result.fitness)  # [1 1 1 1 1] 961.0
print(result.history.tail())

fields = [(10, -5, 5), (10, -10, 10)]  # bits, low, high


def cost(bits):
    x, y = ga.decode(bits, fields, gray=True)
    return (x - 1) ** 2 + (y + 2) ** 2


result = ga.minimize(cost, 20, ceiling=200, reproduction="tournament", generations=30, seed=1)
print(ga.decode(result.bits, fields, gray=True), result.cost)

schema = ga.Schema("1*0**")
assert (schema.order, schema.defining_length) == (2, 2)
assert schema.matches("11001") and len(list(schema.strings())) == 8

population, fitness = ["01101", "11000", "01000", "10011"], [169, 576, 64, 361]
assert schema.count(population) == 2
assert schema.mean_fitness(population, fitness) == 468.5
assert schema.crossover_survival(1.0) == 0.5  # 1 - p * defining length / (length - 1)
print(schema.mutation_survival(0.01))  # (1 - p) ** order
print(schema.lower_bound(population, fitness, crossover=0.7, mutation=0.01))  # 2.04

result = ga.random_mutation(sum, n_bits=30, target=30, seed=1)
print(result.found_at)
