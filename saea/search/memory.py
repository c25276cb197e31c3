"""What a method keeps between calls. It is a cache: the evaluations alone can rebuild it."""

import io
import zipfile
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from saea.record import Refit

COUNTS = ("predictions", "distance_refusals", "validation_refusals")


@dataclass
class Memory:
    """Named arrays, totals of what the gates did, and the refits not yet handed over."""

    arrays: dict[str, Any] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(COUNTS, 0))
    refits: list[Refit] = field(default_factory=list)

    def count(self, name: str, more: Any) -> None:
        self.counts[name] += int(more)

    def dump(self, signature: str) -> bytes:
        buffer, counts = io.BytesIO(), [self.counts[name] for name in COUNTS]
        np.savez(buffer, allow_pickle=False, signature=signature, counts=counts, **self.arrays)
        return buffer.getvalue()

    @classmethod
    def load(cls, dumped: bytes, signature: str) -> "Memory":
        """The arrays come back only under the `signature` that they were dumped with."""
        try:
            arrays = dict(np.load(io.BytesIO(dumped), allow_pickle=False))
            counts = dict(zip(COUNTS, arrays.pop("counts").tolist(), strict=True))
            return cls(arrays if arrays.pop("signature") == signature else {}, counts)
        except (ValueError, KeyError, OSError, EOFError, zipfile.BadZipFile):
            return cls()
