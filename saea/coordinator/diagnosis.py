"""What a streak of failures says about its cause, when no such run has worked."""

from difflib import get_close_matches

from saea.history.history import History
from saea.record import Cause, Run
from saea.text import listing

_ALIKE = 4  # runs that must fail in the very same way, before a formula is blamed


def points_to_a_mistake(history: History, runs: list[Run]) -> bool:
    """Whether the fault seems to lie in the user's code, in a name or in a formula."""
    return runs[0].cause is Cause.BUG or bool(_misspelt(history, runs)) or _misfit(history, runs)


def diagnosis(history: History, runs: list[Run], where: str) -> str:
    """`where` names the case or the fidelity, if the others work."""
    lines = [f"No run has worked{where}: {len(runs)} of {len(runs)} failed."]
    if names := _never_given(history, runs):
        given = listing(dict.fromkeys(name for run in runs for name in run.outputs), 20)
        lines.append(f"The simulator never gave {listing(map(repr, names))}. It gave: {given}.")
        lines += [f"Is {new!r} meant by {old!r}?" for old, new in _misspelt(history, runs).items()]
    lines.append(quote(f"Run {runs[-1].key}", runs[-1]))
    if _misfit(history, runs):
        lines.append("These runs fail alike, so mend the formula or what the simulator gives.")
    lines.append(
        "If the set-up is sound and most designs do fail, add a design that is known to work, "
        f"or wait longer: patience={4 * len(runs)} in Python, --patience {4 * len(runs)} for "
        "`saea run`."
    )
    return "\n".join(lines)


def quote(who: str, run: Run) -> str:
    """A failure in the solver's own words."""
    lines = [f"{who}: {run.reason}", *(f"  | {line}" for line in run.message.splitlines())]
    if run.folder:
        lines.append(f"  Its folder is {run.folder}")
    return "\n".join(lines)


def _never_given(history: History, runs: list[Run]) -> list[str]:
    """The needed outputs that runs which gave others never gave."""
    given = {name for run in runs for name in run.outputs}
    needed = dict.fromkeys(name for run in runs for name in history.problem.outputs_in(run.case))
    return [name for name in needed if given and name not in given]


def _misspelt(history: History, runs: list[Run]) -> dict[str, str]:
    """For each output that was never given, one with nearly its name that was."""
    needed = history.problem.outputs
    spare = {name.lower(): name for run in runs for name in run.outputs if name not in needed}
    return {
        name: spare[close[0]]
        for name in _never_given(history, runs)
        if (close := get_close_matches(name.lower(), spare, 1, cutoff=0.75))
    }


def _misfit(history: History, runs: list[Run]) -> bool:
    """Whether a formula does not fit the simulator's curves, whatever the design."""
    case = runs[0].case
    invalid = [run for run in runs if run.cause is Cause.INVALID and run.case == case]
    results = [(history.trials[run.trial].design, run.outputs) for run in invalid]
    return len(results) >= _ALIKE and history.problem.misfits_alike(results, case)
