"""Where a stored study stands, read without any numerical library."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from saea.history.costs import exact
from saea.history.lock import is_live
from saea.history.store import Owner, reading
from saea.record import Status
from saea.text import count

_REASONS = 5  # the commonest reasons for failure that are shown


class ProgressLine(NamedTuple):
    """`done` includes `failed`. `left` is in seconds."""

    done: float
    budget: float | None
    running: int
    failed: int
    front: int | None  # None without objectives
    left: float | None
    waiting: int = 0

    def __str__(self) -> str:
        done = f"{exact(self.done, 2)}" + (f"/{exact(self.budget, 2)}" if self.budget else "")
        queue = f", {self.waiting} queued in Slurm" if self.waiting else ""
        text = f"{done} done, {self.running} running{queue}"
        text += f", {self.failed} failed" + ("" if self.front is None else f", front {self.front}")
        if self.left and self.left >= 1:
            text += f", about {_duration(self.left)} left"
        return text


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.{1 if seconds < 10 * size else 0}f} {unit}"
    return f"{seconds:.0f} s"


@dataclass(frozen=True)
class StudyStatus:
    """`done` is what the finished runs have cost, and the other counts are of runs.

    `pending` runs are out: `running` of them run, and `waiting` are in Slurm's queue. `coarse`
    counts the finished runs of each cheaper fidelity. The runs that measure a yield count only as
    `verified` or `to_verify`.
    """

    path: str
    state: str  # running, finished, stopped, killed or idle
    stopped: str
    error: str  # why the set-up was taken to be broken
    owner: Owner | None
    budget: int | None
    done: float
    ok: int
    failed: int
    excluded: int
    added: int
    pending: int
    running: int
    waiting: int
    queued: int
    feasible: int
    front: int | None
    seconds_left: float | None
    method: str
    seed: int
    failures: list[dict[str, Any]]
    history: list[list[str]]
    stopped_early: int
    coarse: dict[str, int]
    verified: int
    to_verify: int

    def __str__(self) -> str:
        if self.owner:
            state = f"Running as process {self.owner.pid} on {self.owner.host}."
        elif self.state == "killed":
            state = "Not running: its last coordinator was killed."
        else:
            state = f"Not running. {self.error or self.stopped}".strip()
        counted = self.done, self.budget, self.running, self.failed, self.front, self.seconds_left
        others = {
            "feasible": self.feasible,
            **{f"at fidelity {name}": n for name, n in self.coarse.items()},
            "stopped early": self.stopped_early,
            "added": self.added,
            "excluded": self.excluded,
            "pending": max(self.pending - self.running - self.waiting, 0),
            "queued": self.queued,
            "made to verify": self.verified,
            "left to verify": self.to_verify,
        }
        counts = ", ".join(f"{n} {what}" for what, n in others.items() if n or what == "feasible")
        lines = [f"{self.path}: {state}", str(ProgressLine(*counted, self.waiting))]
        lines.append(f"{counts}; method {self.method}, seed {self.seed}")
        for one in self.failures[:_REASONS]:
            lines.append(
                f"  {count(one['runs'], 'failure')}, last run {one['last']}: {one['reason']}"
            )
        return "\n".join(lines)


def read_status(path: Path) -> StudyStatus:
    with reading(path) as store:
        contents, owner = store.read(brief=True), store.owner()
    setup, progress, live = contents.setup, contents.progress, is_live(path, owner)
    copies = [
        run for one in contents.trials.values() if one.copy_of for run in contents.runs.pop(one.id)
    ]
    to_verify = sum(run.status in (Status.QUEUED, Status.PENDING) for run in copies)
    runs = list(chain.from_iterable(contents.runs.values()))
    own = [run for run in runs if not run.added]
    kept = [run for run in own if run.excluded is None]
    statuses = Counter(run.status for run in kept)
    done = exact(setup.written_off + sum(run.cost for run in own if run.finished))
    failures = defaultdict(list)
    for run in own:
        if run.status is Status.FAILED:
            failures[run.reason].append(run.trial)
    if owner:
        state = "running" if live else "killed"
    elif progress.met or contents.budget_is_spent(done):
        state = "finished"
    else:
        state = "stopped" if progress.stopped else "idle"
    return StudyStatus(
        path=str(path),
        state=state,
        stopped=progress.stopped,
        error=progress.error,
        owner=owner if live else None,
        budget=setup.budget,
        done=done,
        ok=statuses[Status.OK],
        failed=statuses[Status.FAILED],
        excluded=len(own) - len(kept),
        added=len(runs) - len(own),
        pending=statuses[Status.PENDING],
        running=min(progress.running, statuses[Status.PENDING] + to_verify) if live else 0,
        waiting=progress.waiting if live else 0,
        queued=statuses[Status.QUEUED],
        feasible=progress.feasible,
        front=progress.front if setup.problem["objectives"] else None,
        seconds_left=max(progress.ends - time.time(), 0) if live and progress.ends else None,
        method=setup.method,
        seed=setup.seed,
        failures=[
            {"reason": reason, "runs": len(ids), "last": max(ids)}
            for reason, ids in sorted(failures.items(), key=lambda item: -len(item[1]))
        ],
        history=setup.log,
        stopped_early=statuses[Status.STOPPED],
        coarse=dict(Counter(run.fidelity for run in own if run.fidelity and run.finished)),
        verified=sum(run.finished for run in copies),
        to_verify=to_verify,
    )
