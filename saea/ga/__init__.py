"""The textbook genetic algorithm on bit strings, its schema theory, and hill climbers to beat."""

from saea.ga.algorithm import maximize, minimize
from saea.ga.climbers import next_ascent, random_mutation, steepest_ascent
from saea.ga.coding import decode, to_int, to_real
from saea.ga.schema import Schema
from saea.ga.scoring import Result

__all__ = [
    "Result",
    "Schema",
    "decode",
    "maximize",
    "minimize",
    "next_ascent",
    "random_mutation",
    "steepest_ascent",
    "to_int",
    "to_real",
]
