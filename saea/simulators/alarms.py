"""How a solver says that it has died or run out of disk, whatever its exit status."""

import errno
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from saea.simulators.logs import Log, line_at


class Alarm(NamedTuple):
    """A line that has one of the `words`, in any case, is an alarm if `says` and not `unless`."""

    words: tuple[str, ...]
    says: str = ""
    unless: str = "(?!)"


# A line that reports no trouble, or only speaks of it.
_HARMLESS = r"""
    # no fatal errors, stop on fatal error
    \b(?:no|not|non|zero|without|on|for|if|any|be|as|case\ of|will|would|may|max\w*)
        [ -]+(?:\w+\ ){0,2}(?:fatal|segmentation|error\ terminat|disk\ (?:is\ )?full)
    # 0 fatal errors
  | (?<![\w.:])(?<!rank\ )(?<!process\ )0\ +fatal
    # a count of zero, or a setting
  | (?:fatal|fault)[a-z\s()_-]*[:=.][\s.]*(?:0|none|no|yes|true|false|on|off)\W*?(?:[,;]|$)
  | (?:error|fault|signal)\ handl
    # the solver goes on
  | (?<!not\ )\b(?:ignor(?:ed|ing)|retrying|continuing|recovered)\b
  | ^\W*(?:warning|note|usage)\b(?!.*(?:space|quota))
    # an echoed comment or option
  | ^\s*(?:\#\s|//|--?[a-z])(?!.*(?-i:FATAL))
"""
_DEATH = r"diverg|abort|terminat|singular|converge|negative|exiting|stopp|fail"

FATAL = (
    Alarm(  # *** FATAL ERROR, FOAM FATAL IO ERROR, USER FATAL MESSAGE, [FATAL], 2 fatal errors
        ("fatal",),
        r"""(?<![\w-])fatal(?:
              \s*[:\]*!]
            | (?:\ \w+)?\ (?:error|message|exception|signal)\b(?!\s*(?:=|if|limit|check|count|tol))
            | \ errors\ (?:\w+\ )?(?:occurred|found|detected|encountered)\b
            | \ (?:errors|messages|error\ count)[a-z\s.]*[:=]\s*[1-9] )
          | \b[1-9]\d*\ fatal\b | ^[\W\d]*(?-i:FATAL)\ +\w+\ \w""",
        r"git\ repository|^fatal:\ (?:no\ names|not\ a|detected\ dubious)",
    ),
    Alarm(  # CalculiX's *ERROR, ANSYS's *** ERROR ***, and an error that names a cause of death
        ("error",),
        rf"""^\s*(?:\*+\ ?(?-i:ERROR)\b(?![\s*]*(?:=|(?-i:[A-Z]{{3}})))
              | \*{{2,}}\ ?error\ ?[:*!]
              | [\W\d]*(?-i:ERROR)\s*[:\]!][\s:]*[a-z]{{2}}
              | \W*error\b\s*[:\]!].*(?:{_DEATH}) )
          | \berror\ termination\b | \bfortran\ runtime\ error""",
        r"error\W*(?:[+-]?\d*\.\d|\d+e|nan\b|inf\b|measure\b)|is\ floating",
    ),
    Alarm(("segmentation fault", "(core dumped)", "forrtl: severe", "terminate called")),
    Alarm(("simulation(s) aborted", "mpi_abort was invoked", "exited with error")),
    Alarm(("e r r o r   t e r m", "analysis: time step too small")),
    Alarm(("traceback (most recent call last)",)),
)
DISK_FULL = (
    Alarm(("no space left on device", "disk quota exceeded", "not enough space on the disk")),
    Alarm(("disk full", "disk is full"), r"error|fail|cannot|can't|unable|abort|^\W*disk"),
)
# Many logs have "error" on every line. The search passes at full speed all that are not set off
# like a heading, as in "error norm", or that give a value, as in "error: 1e-6".
_AS_A_HEADING = (
    rb"(?:(?<=\*error)|(?<=\* error)|(?<=runtime error)| termination"
    rb"|\s*+[:\]!](?! *+-?\d*+[.e]-?\d))"
)


def find(log: Log, alarms: Sequence[Alarm], ignored: Sequence[re.Pattern[str]]) -> str:
    """A line that raises one of the alarms and that no ignored pattern matches, or ""."""
    for text, first in log.windows() if alarms else ():
        lowered = text.encode("ascii", "replace").lower()  # as long as the text
        for words, says, unless in alarms:
            lines = {line_at(text, at): at for at in _places(lowered, words, first)}
            for line, position in lines.items():
                if not _has(says, line) or _has(unless, line) or _has(_HARMLESS, line):
                    continue
                at_exit = b"exception ignored" in lowered[max(position - 200, 0) : position]
                if not at_exit and not any(pattern.search(line) for pattern in ignored):
                    return line
    return ""


def _places(lowered: bytes, words: Sequence[str], first: int) -> Iterator[int]:
    """Where the words are. On one line, those that `line_at` shows together count once."""
    for word in map(str.encode, words):
        if (start := lowered.find(word, first)) >= 0:
            pattern = re.escape(word) + (_AS_A_HEADING if word == b"error" else b"")
            found = re.compile(pattern + rb".{0,100}").finditer(lowered, start)
            yield from (match.start() for match in found)


def _has(pattern: str, line: str) -> bool:
    return bool(re.search(pattern, line, re.IGNORECASE | re.VERBOSE))


def is_full(folder: Path) -> bool:
    """Whether the folder's disk, or the user's quota on it, has no room for a small file."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(b"saea" * 4096)
    except OSError as error:
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return False
