"""Slurm's three commands: sbatch, squeue and scancel."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection, Sequence
from typing import NamedTuple

from saea.errors import SaeaError

PREFIX = "saea-"  # of a job's name; the rest is its ticket's
COMMANDS = ("sbatch", "squeue", "scancel")
_PATIENCE = 150.0  # seconds for a command; sbatch itself tries a full queue for two minutes
_FIELDS = ("JobID", "Name", "State", "Reason", "TimeLimit", "NodeList", "PreemptTime", "WorkDir")
_ENDED = {
    *("COMPLETED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY", "DEADLINE"),
    *("CANCELLED", "PREEMPTED", "NODE_FAIL", "BOOT_FAIL"),
}
# Slurm's words for a request that may or may not have arrived.
_NO_ANSWER = re.compile(
    "unable to contact slurm controller|socket timed out|zero bytes were|connection re(fused|set)"
    "|communication connection failure|temporarily unavailable|temporarily unable|standby mode"
    "|transport endpoint|unexpected (missing socket|message)",
    re.IGNORECASE,
)
# Variables that would filter the queue, or make a command wait or keep quiet.
_UNWANTED = ("SQUEUE_", "SCANCEL_", "SBATCH_ARRAY_INX", "SBATCH_CLUSTERS")
_OF_AN_ALLOCATION = ("SLURM_", "SLURMD_", "SRUN_")
_OF_THE_CLUSTER = ("SLURM_CONF", "SLURM_CLUSTERS", "SLURM_JWT")


class CommandFailed(Exception):
    """Its text is Slurm's own."""


class Unanswered(CommandFailed):
    """The controller may have done what it was asked, or not."""


class Listed(NamedTuple):
    """A job as the queue shows it. One that has ended stays there for some minutes."""

    id: int
    name: str
    state: str = "PENDING"
    reason: str = "None"
    limit: str = ""
    nodes: str = ""
    folder: str = ""

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED

    @property
    def is_waiting(self) -> bool:
        return self.state == "PENDING" or self.state.startswith("REQUEUE")


def check_installed() -> None:
    if missing := [name for name in COMMANDS if not shutil.which(name)]:
        raise SaeaError(
            f"Slurm's {missing[0]} is not on the PATH. Start the study on the cluster's login "
            "node, or leave Slurm out to run it on this machine."
        )


def submit(arguments: Sequence[str], script: str) -> int:
    """The new job's id."""
    answer = _call(["sbatch", *arguments, "--parsable"], script)
    if ids := re.findall(r"^(?:Submitted batch job )?(\d+)(?:;\S+)?\s*$", answer, re.MULTILINE):
        return int(ids[-1])
    raise CommandFailed(f"sbatch gave no job id: {answer.strip()[:300]}")


def listing() -> list[Listed]:
    """All jobs of this user, oldest first. That is the query which costs a controller least."""
    columns = ",".join(f"{field}:|" for field in _FIELDS)
    options = [f"--user={os.getuid()}", "--all", "--states=all", "--noheader"]
    jobs = []
    for line in _call(["squeue", *options, f"--Format={columns}"]).splitlines():
        fields = line.removesuffix("|").split("|", len(_FIELDS) - 1)
        if len(fields) == len(_FIELDS) and fields[0].isdecimal():
            id, name, state, reason, limit, nodes, preempted, folder = fields
            # A job that ends within the grace time of its pre-emption shows as completed, though
            # its solver was told to give up.
            if state in ("COMPLETED", "FAILED") and re.search(r"\d", preempted):
                state = "PREEMPTED"
            jobs.append(Listed(int(id), name, state, reason, limit, nodes, folder))
        elif re.match(rf"\s*\d.*{PREFIX}", line):  # or the job would pass for one that is gone
            raise CommandFailed(f"squeue does not keep to the format that was asked for: {line}")
    return sorted(jobs)


def cancel(ids: Collection[int], only_waiting: bool = False) -> None:
    if ids:
        _call(["scancel", *(["--state=PENDING"] if only_waiting else []), *map(str, ids)])


def _call(argv: list[str], stdin: str = "") -> str:
    try:
        done = subprocess.run(
            argv,
            input=os.fsencode(stdin),
            capture_output=True,
            env=_environment(),
            timeout=_PATIENCE,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        words = error.strerror if isinstance(error, OSError) else "no answer"
        raise Unanswered(f"{argv[0]}: {words}") from None
    if done.returncode == 0:
        return os.fsdecode(done.stdout)
    words = (done.stderr or done.stdout).decode(errors="replace").strip()
    kind = Unanswered if done.returncode < 0 or _NO_ANSWER.search(words) else CommandFailed
    raise kind(words or f"{argv[0]} ended with status {done.returncode}")


def _environment() -> dict[str, str]:
    """If the coordinator is itself a job, its own allocation must not pass on to the new one."""
    unwanted = (*_UNWANTED, *(_OF_AN_ALLOCATION if "SLURM_JOB_ID" in os.environ else ()))
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_OF_THE_CLUSTER)
        or not (name.startswith(unwanted) or name == "SBATCH_WAIT")
    }
