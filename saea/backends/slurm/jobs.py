"""The backend: keep a study's runs in Slurm's queue, and see each to its end.

A job is named for its ticket, so it is found even if its id was never stored. If it is submitted
twice all the same, Slurm lets the two run only in turn, and the second finds the first's receipt.
"""

import math
import os
import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from saea.backends.backend import CANCELLED, WITHDRAWN, Finished, Job, Simulator, tell
from saea.backends.launcher import RESUMPTIONS, disk_fault
from saea.backends.slurm import controller, endings, files, node
from saea.backends.slurm.controller import PREFIX, CommandFailed, Listed, Unanswered
from saea.backends.slurm.request import Slurm
from saea.backends.slurm.view import QueueView
from saea.backends.tickets import PENDING, Ticket, tidy
from saea.errors import InputError
from saea.record import Cause
from saea.simulators.function import Function
from saea.simulators.outcome import Outcome
from saea.simulators.templates import NoValueError

_LOOK = 0.25  # seconds between two looks at the disk


@dataclass
class _Entry:
    """A run that is out."""

    job: Job
    ticket: Ticket
    id: int | None  # Slurm's
    is_sent: bool  # whether Slurm may have it
    is_excused: bool  # then trouble is no attempt: it was not under our eyes, or we caused it
    has_started: bool = False
    resumptions: int = 0
    ended: float = math.inf  # when its job was first seen to be over
    earlier: set[int] = field(default_factory=set)  # its jobs that came to nothing


class OnSlurm:
    """It has no thread: all its work is done inside `wait`."""

    def __init__(
        self, simulator: Simulator, workers: int | None, runs: Path | None, slurm: Slurm
    ) -> None:
        controller.check_installed()
        if isinstance(simulator, Function):
            simulator.pickled()  # now, so that a function that cannot be sent is refused at once
        if {"\\", "\n"} & set(str(runs or Path.cwd())):
            raise InputError(
                f"Slurm cannot write a log in {runs or Path.cwd()}, whose path has a backslash or "
                "a line break. Move the study."
            )
        # The nodes do not share this machine's temporary folder.
        self._runs = (runs or Path(tempfile.mkdtemp(prefix="saea-runs-", dir="."))).absolute()
        self._simulator, self._slurm, self.slots = simulator, slurm, workers or 1
        self._view = QueueView(slurm.poll, self._runs)
        self._entries: dict[str, _Entry] = {}
        self._finished: Finished = []
        self._litter: dict[str, list[Path]] = {}  # by job: to delete once its outcome is stored
        self._seen: set[str] = set()  # the tickets' files
        self._looked = -math.inf
        self._has_worked = self._is_withdrawing = self._is_closed = False

    @property
    def waiting(self) -> int:
        entries = list(self._entries.values())  # the progress bar asks from a thread of its own
        return sum(not entry.has_started for entry in entries)

    def submit(self, job: Job) -> None:
        ticket = Ticket(job.name, self._runs)
        is_old = os.path.exists(files.path(ticket, "task"))  # noqa: PTH110  (it raises nothing)
        try:
            ticket.issue()
            (self._runs / files.LOGS).mkdir(exist_ok=True)
            # Also for a job that is in the queue already, since the study may have changed.
            files.write_task(ticket, files.Task(self._simulator, job, str(Path.cwd())))
        except OSError as error:
            if not is_old:  # a full disk must not cost a run that is under way
                self._finished.append((job, disk_fault(error)))
                return
        self._entries[job.name] = _Entry(job, ticket, files.read_id(ticket), is_old, is_old)
        self._ask_if_due()
        self._advance(self._entries[job.name])

    def wait(self, timeout: float | None = None) -> Finished:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while self._entries and not self._finished:
            if time.monotonic() >= self._looked + _LOOK:
                self._look()
            if self._finished or (left := deadline - time.monotonic()) <= 0:
                break
            time.sleep(min(left, _LOOK))
        finished, self._finished = self._finished, []
        return finished

    def withdraw(self) -> None:
        self._is_withdrawing = True
        self._view.hurry(at_once=True)

    def release(self, job: Job) -> None:
        ticket = Ticket(job.name, self._runs)
        with suppress(OSError):
            ticket.cancel()
        if job.name in self._litter:  # a run that was withdrawn keeps its checkpoint
            ticket.discard()
        for path in self._litter.pop(job.name, []):
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        if self._is_closed:
            self._tidy()

    def close(self, leave: bool = False) -> Finished:
        self._is_closed = True
        if self._entries and not leave:
            try:
                self._cancel_all()
            finally:  # a running job sees this even if Slurm does not answer
                for entry in self._entries.values():
                    with suppress(OSError):
                        entry.ticket.cancel()
        self._entries.clear()
        self._tidy()
        return [(job, outcome) for job, outcome in self.wait(0) if outcome is not WITHDRAWN]

    def _tidy(self) -> None:
        if not self._is_in_use():
            with suppress(OSError):
                (self._runs / files.LOGS).rmdir()
            tidy(self._runs)

    def _is_in_use(self) -> bool:
        """A job that is still in the queue needs the folder of its log."""
        return any((self._runs / PENDING).glob("*.task"))

    def _cancel_all(self) -> None:
        """Spare a job that has just reported, so that its result stands."""
        if self._view.ask():
            for entry in [entry for entry in self._entries.values() if entry.is_sent]:
                self._follow(entry)
        doomed = [
            listed
            for name in self._view.names()  # also an earlier coordinator's, if it had more workers
            for listed in self._view.live(name)
            if listed.is_waiting or not files.path(Ticket(name, self._runs), "report").exists()
        ]
        if doomed and not self._view.cancel(doomed):
            ids = " ".join(str(listed.id) for listed in doomed)
            tell(f"The jobs will do no more work. Once Slurm answers, remove them: scancel {ids}")

    def _look(self) -> None:
        """The disk says when a job starts or reports, at no cost to the controller."""
        with suppress(OSError):
            before, self._seen = self._seen, set(os.listdir(self._runs / PENDING))  # noqa: PTH208
            for file in map(Path, self._seen - before):
                if (entry := self._entries.get(file.stem)) and file.suffix in (".owner", ".report"):
                    entry.has_started = True
                    if file.suffix == ".report":
                        self._view.hurry()
        self._ask_if_due()
        for entry in list(self._entries.values()):
            self._advance(entry)
        self._looked = time.monotonic()

    def _ask_if_due(self) -> None:
        if not (self._view.is_due and self._view.ask()):
            return
        spare: list[Listed] = []
        for name in self._view.names():
            live = self._view.live(name)
            if (entry := self._entries.get(name)) and live:
                entry.has_started = not live[0].is_waiting
                entry.is_excused |= self._is_withdrawing and not entry.has_started
            is_wanted = bool(entry) or files.path(Ticket(name, self._runs), "wanted").exists()
            spare += live[1:] if is_wanted and not self._is_withdrawing else live
        self._view.cancel([listed for listed in spare if listed.is_waiting], only_waiting=True)

    def _advance(self, entry: _Entry) -> None:
        if not entry.is_sent and {x.id for x in self._view.of(entry.job.name)} - entry.earlier:
            entry.is_sent = entry.is_excused = True  # a crash of the machine took its files
        if entry.is_sent and self._view.is_fresh:
            self._follow(entry)
        if not entry.is_sent and self._is_withdrawing:
            self._finish(entry, WITHDRAWN)
        elif not entry.is_sent and self._view.is_fresh:
            self._send(entry)

    def _send(self, entry: _Entry) -> None:
        job, ticket = entry.job, entry.ticket
        if not (job.may_start or ticket.promises_a_result):
            return self._finish(entry, CANCELLED)
        entry.is_sent = True
        log = files.log(Path(str(self._runs).replace("%", "%%")), job, "%j")
        ours = [f"--job-name={PREFIX}{job.name}", f"--chdir={self._runs}", "--open-mode=truncate"]
        ours += [f"--output={log}", f"--error={log}"]
        try:
            arguments = ["--dependency=singleton", *self._slurm.arguments(job.design), *ours]
            entry.id = controller.submit(arguments, node.script(self._slurm.setup, ticket))
        except InputError as error:
            cause = Cause.ERROR if isinstance(error, NoValueError) else Cause.SETUP
            self._finish(entry, Outcome(cause, str(error)))
        except Unanswered as error:  # the queue will show whether it arrived
            entry.is_excused = True
            self._view.doubt(error)
        except CommandFailed as error:
            self._finish(entry, Outcome(Cause.SETUP, "Slurm refused the job", str(error)))
            self._is_withdrawing = True  # the study stops, and the others would fare no better
        else:
            self._view.add(job.name, entry.id)
            with suppress(OSError):  # its name will do
                files.path(ticket, "job").write_text(str(entry.id))
        return None

    def _follow(self, entry: _Entry) -> None:
        """Once its job is over, finish the run or have it sent again."""
        if live := self._view.live(entry.job.name):
            entry.has_started |= not live[0].is_waiting
            entry.ended = math.inf
            return
        entry.ended, entry.has_started = min(entry.ended, time.monotonic()), True
        ticket, report = entry.ticket, files.read_report(entry.ticket)
        report = report if report and report.id not in entry.earlier else None
        jobs = {x.id: x for x in self._view.of(entry.job.name) if x.id not in entry.earlier}
        entry.id = report.id if report else max(jobs, default=entry.id)
        listed, log = jobs.get(entry.id or 0), files.log(self._runs, entry.job, entry.id or 0)
        interruption = endings.interruption(listed, report and report.outcome, log)
        outcome = interruption or (self._reported(ticket, report) if report else None)
        outcome = outcome or self._unreported(entry, listed, log)
        if outcome is None:
            return
        has_a_receipt = not (interruption or report) and files.path(ticket, "receipt").exists()
        can_go_on = outcome.cause is Cause.MACHINE and (ticket.has_a_checkpoint or has_a_receipt)
        if outcome.is_about_the_design:
            self._finish(entry, outcome)
        elif entry.is_excused or (can_go_on and entry.resumptions < RESUMPTIONS):
            self._start_over(entry, {*jobs, entry.id or 0}, is_spoilt=bool(interruption))
        elif not self._is_closed:
            self._finish(entry, outcome)

    def _reported(self, ticket: Ticket, report: files.Report) -> Outcome:
        self._has_worked = True
        is_outdated = report.rules != files.rules_of(self._simulator)
        if is_outdated and report.outcome.is_about_the_design and (receipt := ticket.follow()):
            return self._simulator.read(receipt, self._runs)
        return report.outcome

    def _unreported(self, entry: _Entry, listed: Listed | None, log: Path) -> Outcome | None:
        """None while the report may yet show on this side of the disk."""
        if listed and listed.state == "FAILED":
            is_ready = self._has_worked or files.path(entry.ticket, "owner").exists()
            return endings.unreported(listed, log, Cause.MACHINE if is_ready else Cause.SETUP)
        never_ran = entry.is_excused and not listed and not log.exists()
        if never_ran or time.monotonic() > entry.ended + endings.LATE:
            return endings.unreported(listed, log, Cause.MACHINE)
        return None

    def _start_over(self, entry: _Entry, ids: set[int], is_spoilt: bool) -> None:
        """Under the same ticket, so that the new job takes up a receipt or a checkpoint."""
        with suppress(OSError):
            if is_spoilt:
                entry.ticket.reset()
            for suffix in ("report", "job"):
                files.path(entry.ticket, suffix).unlink(missing_ok=True)
        entry.earlier |= ids
        entry.resumptions += not entry.is_excused
        entry.id, entry.ended = None, math.inf
        entry.is_sent = entry.is_excused = entry.has_started = False

    def _finish(self, entry: _Entry, outcome: Outcome) -> None:
        job = entry.job
        del self._entries[job.name]
        entry.is_sent = True
        if outcome is not WITHDRAWN:
            is_pruned = self._simulator.prunes(outcome)
            logs = [files.log(self._runs, job, id or 0) for id in {entry.id, *entry.earlier}]
            self._litter[job.name] = [log for log in logs if is_pruned or _is_empty(log)]
            if is_pruned and outcome.folder:
                self._litter[job.name].append(Path(outcome.folder))
                outcome = outcome._replace(folder="")
        self._finished.append((job, outcome))


def _is_empty(file: Path) -> bool:
    with suppress(OSError):
        return not file.stat().st_size
    return False
