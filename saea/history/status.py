"""Where a stored study stands, read without any numerical library."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from saea.coordinator.terminal import Tally
from saea.history.lock import Owner, is_live
from saea.history.store import reading
from saea.text import count

_REASONS = 5  # the commonest reasons for failure that are shown


@dataclass(frozen=True)
class Status:
    """`done` is `ok + failed + excluded`. `pending` designs are out, and `running` of them run."""

    path: str
    state: str  # running, finished, stopped, killed or idle
    stopped: str
    error: str  # why the set-up was taken to be broken
    owner: Owner | None
    budget: int | None
    done: int
    ok: int
    failed: int
    excluded: int
    added: int
    pending: int
    running: int
    queued: int
    feasible: int
    front: int
    seconds_left: float | None
    method: str
    seed: int
    failures: list[dict[str, Any]]
    history: list[list[str]]

    def __str__(self) -> str:
        if self.owner:
            state = f"Running as process {self.owner['pid']} on {self.owner['host']}."
        elif self.state == "killed":
            state = "Not running: its last coordinator was killed."
        else:
            state = f"Not running. {self.error or self.stopped}".strip()
        left = self.seconds_left
        tally = Tally(self.done, self.budget, self.running, self.failed, self.front, left)
        others = {
            "feasible": self.feasible,
            "added": self.added,
            "excluded": self.excluded,
            "pending": self.pending - self.running,
            "queued": self.queued,
        }
        counts = ", ".join(f"{n} {what}" for what, n in others.items() if n or what == "feasible")
        return "\n".join(
            [
                f"{self.path}: {state}",
                str(tally),
                f"{counts}; method {self.method}, seed {self.seed}",
                *(
                    f"  {count(one['runs'], 'failure')}, last run {one['last']}: {one['reason']}"
                    for one in self.failures[:_REASONS]
                ),
            ]
        )


def read_status(path: Path) -> Status:
    with reading(path) as store:
        meta, tally, failures = store.meta(), store.tally(), store.failures()
    kinds = ("ok", "failed", "excluded", "added", "pending", "queued")
    ok, failed, excluded, added, pending, queued = (tally.get(kind, 0) for kind in kinds)
    done, owner, summary = ok + failed + excluded, meta.get("owner"), meta.get("summary", {})
    live = is_live(path, owner)
    sitting = meta.get("sitting") or {} if live else {}
    if owner:
        state = "running" if live else "killed"
    elif meta["budget"] and done >= meta["budget"]:
        state = "finished"
    else:
        state = "stopped" if meta["stopped"] else "idle"
    return Status(
        path=str(path),
        state=state,
        stopped=meta["stopped"],
        error=meta.get("error", ""),
        owner=owner if live else None,
        budget=meta["budget"],
        done=done,
        ok=ok,
        failed=failed,
        excluded=excluded,
        added=added,
        pending=pending,
        running=min(sitting.get("running", 0), pending),
        queued=queued,
        feasible=summary.get("feasible", 0),
        front=summary.get("front", 0),
        seconds_left=max(sitting["ends"] - time.time(), 0) if sitting.get("ends") else None,
        method=meta["method"],
        seed=meta["seed"],
        failures=[{"reason": why, "runs": n, "last": last} for why, n, last in failures],
        history=meta.get("history", []),
    )
