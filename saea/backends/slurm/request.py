"""What each job asks of Slurm."""

import math
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from saea.durations import seconds
from saea.errors import InputError
from saea.simulators import templates

POLL = 30.0  # seconds; centres ask for no more than a query or two a minute from an idle user

# The options of sbatch that would keep saea from its jobs, by long and short name.
_REFUSED = {
    ("job-name", "J"): "saea finds its jobs by their names",
    ("output", "o"): "saea reads the job's log",
    ("error", "e"): "saea reads the job's log",
    ("chdir", "D"): "saea chooses the folder of each run",
    ("wrap", ""): "the simulator is what the job runs",
    ("array", "a"): "each run is a job of its own",
    ("wait", "W"): "saea does the waiting",
    ("quiet", "Q"): "saea needs the job's id",
    ("test-only", ""): "it submits no job",
    ("clusters", "M"): "saea asks one cluster only, which SLURM_CLUSTERS can name",
}


class Slurm:
    """An `executor` that makes each run one Slurm job. `workers` are in the queue at once.

    The nodes must see the study's folder and this Python, at the same paths.

    Args:
        time: Each job's time limit, as seconds or text such as "4h". It is rounded up to whole
            minutes. A run that reaches it has failed.
        options: More options for sbatch. They may hold placeholders, as in "--ntasks={{cores}}".
        setup: Lines of Bash that the job runs first, such as "module load ansys".
        poll: The time between two queries of the queue, while no job starts or ends.

    Example:
        >>> import saea
        >>> slurm = saea.Slurm(time="4h", options=["--ntasks=64", "-p long"])
        >>> slurm.arguments({})
        ['--time=240', '--ntasks=64', '-plong']
    """

    def __init__(
        self,
        time: Any = None,
        options: str | Sequence[str] = (),
        *,
        setup: str | Sequence[str] = (),
        poll: Any = POLL,
    ) -> None:
        self.time = seconds(time, "time")
        self.options = _whole_options(_words(options))
        self.setup = _texts(setup, "setup")
        self.poll = seconds(poll, "poll") or POLL
        refused = _REFUSED | ({("time", "t"): "`time` is given too"} if self.time else {})
        for option in self.options:
            for names, why in refused.items():
                if _is_named(option, *names):
                    raise InputError(f"options: leave out {option}, since {why}.")

    def check(self, samples: Mapping[str, list[Any]]) -> None:
        """Raise InputError for a placeholder that the problem's inputs cannot fill."""
        for option in self.options:
            templates.check(option, "options", samples)

    def arguments(self, inputs: Mapping[str, Any]) -> list[str]:
        """For sbatch. Raises InputError if a placeholder has no value for these inputs."""
        self.check({name: [value] for name, value in inputs.items()})
        limit = [f"--time={math.ceil(self.time / 60)}"] if self.time else []
        return [*limit, *(templates.fill(option, inputs) for option in self.options)]


def _texts(given: Any, key: str) -> list[str]:
    texts = list(given) if isinstance(given, list | tuple) else [given]
    for text in texts:
        if not isinstance(text, str) or "\0" in text:
            raise InputError(f"{key}: expected text in quotes, or a list of such; got {text!r}.")
    return texts


def _words(options: Any) -> list[str]:
    """One text is split as a shell would split it."""
    texts = _texts(options, "options")
    try:
        return shlex.split(options) if isinstance(options, str) else texts
    except ValueError as error:
        raise InputError(f"options: cannot split {options!r} into words ({error}).") from None


def _whole_options(words: list[str]) -> list[str]:
    """Each option with its value as one argument, since sbatch takes any other for the script."""
    options: list[str] = []
    for word in words:
        spaced = re.fullmatch(r"(--?[\w-]+)\s+(.+)", word, re.DOTALL)
        for part in spaced.groups() if spaced else [word]:
            if re.match(r"--?[A-Za-z]", part):
                options.append(part)
            elif options and re.fullmatch(r"--[\w-]+|-\w", options[-1]) and part.strip("-"):
                options[-1] += f"={part}" if options[-1].startswith("--") else part
            else:
                raise InputError(
                    f'options: {word!r} is no option of sbatch. Write each as "--partition=long".'
                )
    return options


def _is_named(option: str, long: str, short: str) -> bool:
    """sbatch also takes the start of a long name."""
    if option.startswith("--"):
        return long.startswith(option[2:].partition("=")[0])
    return option[1] == short
