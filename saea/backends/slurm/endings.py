"""What the end of a job means for its run.

Only the job's state tells a solver's failure from Slurm's doing, so no report counts without it.
Once the queue has forgotten a job, the line that Slurm wrote in its log stands for the state. That
works on clusters without accounting too.
"""

import re
from pathlib import Path

from saea.backends.slurm.controller import Listed
from saea.backends.tickets import SILENCE
from saea.record import Cause
from saea.simulators.logs import Log
from saea.simulators.outcome import Outcome

LATE = SILENCE  # seconds that a shared disk may take to show a file
_TAIL = 12  # lines of a job's log in a message
_LAST_WORDS = {
    "TIMEOUT": r"\*\*\* JOB \d+ ON .* DUE TO TIME LIMIT",
    "OUT_OF_MEMORY": r"Detected \d+ oom.kill event",
    "PREEMPTED": r"\*\*\* JOB \d+ ON .* DUE TO PREEMPTION",
    "NODE_FAIL": r"\*\*\* JOB \d+ ON .* DUE TO NODE FAILURE",
    "CANCELLED": r"\*\*\* (JOB|STEP) [\w.]+ ON .* CANCELLED AT",
}
# A job's own limits are the design's affair. All else that Slurm does to it is the machine's.
_INTERRUPTIONS = {
    "TIMEOUT": (Cause.ERROR, "timeout: the Slurm job reached its time limit"),
    "OUT_OF_MEMORY": (Cause.ERROR, "the Slurm job ran out of memory"),
    "CANCELLED": (Cause.MACHINE, "the Slurm job was cancelled"),
    "PREEMPTED": (Cause.MACHINE, "the Slurm job was pre-empted"),
    "NODE_FAIL": (Cause.MACHINE, "a node of the Slurm job failed"),
    "BOOT_FAIL": (Cause.MACHINE, "a node of the Slurm job did not boot"),
    "DEADLINE": (Cause.MACHINE, "the Slurm job could not start before its deadline"),
}


def state_in(log: str) -> str:
    """The state that Slurm's last words point to, or "" if it left the job alone."""
    return next((state for state, words in _LAST_WORDS.items() if re.search(words, log)), "")


def interruption(listed: Listed | None, reported: Outcome | None, log: Path) -> Outcome | None:
    """The outcome, if Slurm cut the job short. `listed` is None for a job that it has forgotten."""
    reported = reported or Outcome()
    state = listed.state if listed else state_in(f"{Log(log).tail}\n{reported.message}")
    if state not in _INTERRUPTIONS:
        return None
    cause, reason = _INTERRUPTIONS[state]
    if listed and state == "TIMEOUT":
        reason += f" of {_with_hours(listed.limit)}"
    return Outcome(cause, reason, _tail(log), folder=reported.folder, seconds=reported.seconds)


def unreported(listed: Listed | None, log: Path, cause: Cause) -> Outcome:
    """The outcome of a job that was not cut short, and yet left no report."""
    where = f" on {listed.nodes}" if listed and listed.nodes else ""
    advice = f"It left no log. Every node must see {log.parents[1]}, and be able to write there."
    message = _tail(log) if log.exists() else advice
    return Outcome(cause, f"the Slurm job{where} ended without a result", message)


def _with_hours(limit: str) -> str:
    """Slurm writes 30 minutes as 30:00."""
    return f"0:{limit:0>5}" if limit.count(":") == 1 else limit


def _tail(log: Path) -> str:
    lines = [line[:300] for line in Log(log).tail[-8000:].splitlines() if line.strip()]
    return "\n".join([f"{log}:", *(f"  {line}" for line in lines[-_TAIL:])]) if lines else ""
