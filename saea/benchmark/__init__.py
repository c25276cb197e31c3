"""Comparing the methods on ZDT and DTLZ, and the demo."""

from saea.benchmark.comparison import Comparison, compare
from saea.benchmark.problems import Benchmark

__all__ = ["Benchmark", "Comparison", "compare"]
