"""Take a run through its steps. This runs in the supervisor, and so needs no coordinator.

After each good step a checkpoint goes beside the ticket. If the supervisor is killed, the next
attempt goes on from there, provided that the folder can be put back exactly as it then was.
"""

import json
import os
import time
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from saea.backends.supervisor import write_whole
from saea.backends.tickets import as_text
from saea.curves import from_json
from saea.errors import SaeaError
from saea.simulators.inputs import COMMAND_FILE, STEPS_FILE
from saea.simulators.plan import RunPlan
from saea.simulators.run_rules import SoFar
from saea.simulators.stopping import StopRule
from saea.system import is_link, patiently

_COARSEST_TICK = 2.0  # seconds between the times that a file can have, on FAT
Stamps = dict[str, list[int]]  # by path within the folder: a file's time and size; [] for a folder
Execute = Callable[..., str | None]  # a `Launch` in, and its receipt out; None if it was cancelled


class Checkpoint(NamedTuple):
    """A run after its latest good step. `signature` stands for all that the run depends on."""

    signature: str
    folder: str  # its name
    shared: dict[str, Any]  # of its plan
    stamps: Stamps
    steps: list[dict[str, Any]]  # as in STEPS_FILE
    so_far: SoFar
    receipt: dict[str, Any]

    @classmethod
    def find(cls, ticket: str, runs: Path, signature: str) -> "Checkpoint | None":
        """The ticket's, if the run can go on from it."""
        with suppress(OSError, ValueError, TypeError):
            found = cls(*from_json(Path(f"{ticket}.checkpoint").read_text(), b64decode))
            is_intact = found.stamps.items() <= _stamps(runs / found.folder).items()
            if found.signature == signature and is_intact:
                return found._replace(so_far=SoFar.from_json(list(found.so_far)))
        return None

    def rewind(self, folder: Path) -> None:
        """Delete what the step that was cut off has left."""
        for name in sorted(_stamps(folder).keys() - self.stamps.keys(), reverse=True):
            path = folder / name
            patiently(path.rmdir if path.is_dir() and not is_link(path) else path.unlink)


@dataclass
class StepSequence:
    """What the supervisor gets for a run of several steps."""

    plan: RunPlan
    stop: StopRule | None
    signature: str
    start: Checkpoint | None = None

    def run(self, execute: Execute, ticket: str) -> str | None:
        """Run the steps in the working directory. Returns the receipt, unless it was cancelled."""
        self._environment = dict(os.environ)
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for our NumPy alone, which judges one number
        try:
            receipt = self._through(execute, ticket)
        except SaeaError as error:
            receipt = {"refused": str(error), "note": {"folder": str(Path.cwd())}}
        return as_text(receipt) if receipt else None

    def _through(self, execute: Execute, ticket: str) -> dict[str, Any] | None:
        plan, now = self.plan, self.start
        if now:
            now.rewind(Path.cwd())
        else:
            stamps = _stamps(Path.cwd())
            now = Checkpoint(self.signature, Path.cwd().name, plan.shared, stamps, [], SoFar(), {})
        for order in plan.orders[len(now.steps) :]:  # before anything is paid for
            with order.step.blamed():
                order.check_program(Path.cwd(), self._environment)
        while not (reason := self._broken_limit(now)):
            made = {name for step in now.steps for name in step["wrote"]}
            index, spent = len(now.steps), now.so_far.seconds
            with plan.orders[index].step.blamed():
                launch = plan.launch(Path.cwd(), self._environment, index, spent, made)
            if (text := execute(*launch)) is None:
                return None
            receipt = json.loads(text) | {"before": now.so_far, "rules": plan.rules.digest}
            now = self._noted(now, receipt)
            if receipt["note"]["last"]:
                return receipt
            outcome, so_far = plan.rules.judge_step(receipt, Path.cwd(), now.so_far)
            if outcome.cause:
                return receipt
            now = now._replace(so_far=so_far)
            with suppress(OSError):  # the run can do without
                write_whole(ticket, "checkpoint", as_text(now))
            _await_a_tick()
        _write_steps([*now.steps[:-1], now.steps[-1] | {"stopped": True}])
        return now.receipt | {"stopped": reason}

    def _noted(self, before: Checkpoint, receipt: dict[str, Any]) -> Checkpoint:
        """Leave a record of the files that a step wrote, by which the folder can be read again."""
        stamps = _stamps(Path.cwd())
        wrote = [
            name for name, stamp in stamps.items() if stamp and stamp != before.stamps.get(name)
        ]
        step = {key: receipt["note"][key] for key in ("step", "index", "last")}
        steps = [*before.steps, step | {"seconds": receipt["seconds"], "wrote": wrote}]
        _write_steps(steps)
        return before._replace(stamps=stamps, steps=steps, receipt=receipt)

    def _broken_limit(self, now: Checkpoint) -> str | None:
        plan, index = self.plan, len(now.steps) - 1
        if not (self.stop and now.steps and plan.orders[index].step.stop_early):
            return None
        outputs, units, _ = plan.rules.reading(now.so_far.fields)
        broken = self.stop.broken(index, plan.inputs, outputs, units, plan.case)
        return broken and f"after step {now.steps[-1]['step']}: {broken}"


def _write_steps(steps: list[dict[str, Any]]) -> None:
    with suppress(OSError):  # a full disk must not cost the result
        Path(STEPS_FILE).write_text(json.dumps(steps, indent=1))


def _await_a_tick() -> None:
    """Wait for the disk's clock, so that what the next step writes looks new."""
    file, deadline = Path(STEPS_FILE), time.monotonic() + _COARSEST_TICK
    with suppress(OSError):
        written = file.stat().st_mtime_ns
        while file.stat().st_mtime_ns == written and time.monotonic() < deadline:
            time.sleep(0.002)
            file.touch()


def _stamps(folder: Path) -> Stamps:
    """Links are not followed, since what they lead to is not the run's own."""
    stamps: Stamps = {}
    for parent, folders, files in os.walk(folder):
        here = Path(parent).relative_to(folder)
        stamps |= {(here / name).as_posix(): [] for name in folders}
        folders[:] = [name for name in folders if not is_link(Path(parent, name))]
        for name in files:
            with suppress(OSError):  # a process in the background may delete it meanwhile
                stat = Path(parent, name).lstat()
                stamps[(here / name).as_posix()] = [stat.st_mtime_ns, stat.st_size]
    return {name: stamp for name, stamp in stamps.items() if name not in (COMMAND_FILE, STEPS_FILE)}
