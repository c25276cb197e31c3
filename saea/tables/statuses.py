"""What other tools and people write under `status`, and which columns hold such words."""

import re
from collections.abc import Sequence
from typing import Any

from saea.record import Status
from saea.tables.cells import is_blank
from saea.tables.columns import fold, without_unit

# Whatever was ended from outside, and says nothing of its design.
_ABANDONED = r"cancell?ed|pruned|abandoned|(early )?stopped|stale|interrupted"
_WORDS = {
    # Whatever ended before its time: its values, if any, are not the design's.
    Status.FAILED: re.compile(
        r"(fail(ed|ure)?|crash(ed)?|error(ed)?|abort(ed)?|diverged|timeout|timed out|invalid|"
        rf"broken?|killed|{_ABANDONED}|incomplete|not converged|unconverged)\b.*"
    ),
    Status.OK: re.compile(
        r"ok\b.*|okay|done|completed?|finished|success(ful)?|succeeded|converged|solved|measured|"
        r"valid|good|pass(ed)?"
    ),
    Status.PENDING: re.compile(
        r"pending|queued|waiting|candidate|staged|dispatched|submitted|scheduled|planned|to ?do|"
        r"running|in progress|paused"
    ),
}
_SUBJECT = r"(trial|run|job|task|case|eval(uation)?|sim(ulation)?|solver) ?"
_STATUS_TITLE = re.compile(rf"status|{_SUBJECT}(status|state)")


def _words(text: str) -> str:
    return fold(text.replace("_", " ").replace("-", " "))


def _bare(cell: Any) -> str:
    return _words(re.sub(r"^\w+Stat(e|us)\.", "", str(cell))).rstrip(".!")


def says_abandoned(reason: str) -> bool:
    """Whether a reason is a word such as PRUNED, alone or before a colon."""
    return bool(re.fullmatch(_ABANDONED, _bare(reason.partition(": ")[0])))


def status_of(cell: Any) -> Status | None:
    """What a word such as COMPLETE, EARLY_STOPPED or TrialState.WAITING means, if it is known."""
    text = _bare(cell)
    return next((status for status, words in _WORDS.items() if words.fullmatch(text)), None)


def holds_statuses(title: str, cells: Sequence[Any]) -> bool:
    """Whether a column says how each run ended."""
    title = _words(without_unit(title)).lstrip("#% ")
    known = (status_of(cell) is not None for cell in cells if not is_blank(cell))
    if _STATUS_TITLE.fullmatch(title):
        # One strange word in every row, such as 0 or "reviewed", sets no run apart.
        return len(cells) < 2 or any(cell != cells[0] for cell in cells) or all(known)
    if title in ("state", "user attrs status"):  # a state may also be solid or liquid
        return any(known)
    # The lower row of a header in two rows leaves a column without a title.
    return (not title or title.startswith("unnamed: ")) and all(known)
