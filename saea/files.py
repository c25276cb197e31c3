"""Reading and writing the user's files without a nasty surprise."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from saea.errors import InputError
from saea.system import WINDOWS, patiently


@contextmanager
def replacing(path: Path, remedy: str) -> Iterator[Path]:
    """A draft to write, which then takes the place of `path`: whole or not at all."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        try:
            yield draft
            if target.exists():
                draft.chmod(target.stat().st_mode)
            patiently(lambda: draft.replace(target))
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        if WINDOWS and isinstance(error, PermissionError):
            remedy = f"If another program has it open, close it there. {remedy}"
        raise InputError(f"Cannot write {path}: {error.strerror}. {remedy}") from None


def read_up_to(path: Path, limit: int, kind: str) -> bytes:
    """The file's bytes. It may be a pipe or have no end, so its size is found by reading."""
    with path.open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise InputError(f"{path} is over the limit of {limit // 10**6} MB for a {kind}.")
    return data
