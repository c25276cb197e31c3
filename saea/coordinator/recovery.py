"""A file for results that would otherwise be lost."""

import secrets
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from saea.coordinator.proposer import Proposer
from saea.errors import SaeaError
from saea.history.history import History

AFTER = 60.0  # seconds of simulation, after which a study without a path gets a file


def keep(history: History, proposer: Proposer) -> Path | None:
    """Move the study to a new file, here or else in the temporary folder. None if both fail."""
    name = f"saea-recovery-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}.db"
    proposer.save()
    for folder in (Path.cwd, tempfile.gettempdir):
        with suppress(SaeaError, OSError):
            history.move_to(path := Path(folder(), name))
            return path
    return None


def advice(copy: Path | None) -> str:
    """What to say when the study's own file could not be written."""
    if copy is None:
        return "It holds all but the latest results. Once that is mended, go on as before."
    return (
        f"All results so far are in {copy}. Once that is mended, put this file in its place and "
        "go on as before."
    )
