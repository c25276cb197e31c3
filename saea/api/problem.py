"""`saea.Problem`, whose `data` may name table files."""

import saea.tables.measurements  # noqa: F401  (it registers how a file is read)
from saea.problem.problem import Problem

__all__ = ["Problem"]
