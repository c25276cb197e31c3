"""Judge a run that left some text, without starting a program."""

import tempfile
from functools import cache
from pathlib import Path

import saea
from saea.curves import last_rows
from saea.simulators.run_rules import RunRules


@cache
def problem_with(objectives, constraints):
    return saea.Problem({"x": saea.Real(0, 1)}, dict.fromkeys(objectives, "min"), constraints)


def rules_for(objectives, constraints=(), **options):
    problem = problem_with(tuple(objectives), tuple(constraints))
    return RunRules(problem, {"command": "solver", **options})


def leave(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def finish(rules, folder, files, status=0, whole=False):
    """The outcome of a run that writes these files. Unless `whole`, a column is its last row."""
    before = rules.steps[""].note(folder, {"run_id": 7, "x": 0.5}, "")
    note = {"program": "solver", "files": before}
    leave(folder, {"stdout.log": ""} | files)
    receipt = {"note": note, "status": status, "errno": 0, "ended": "exit", "seconds": 1.0}
    outcome = rules.judge(receipt, folder)
    return outcome if whole else outcome._replace(outputs=last_rows(outcome.outputs))


def judged(text, objectives, results=None, **options):
    """The outcome of a run that prints the text, or writes it to its results file."""
    rules = rules_for(objectives, results=results, **options)
    with tempfile.TemporaryDirectory() as folder:
        return finish(rules, Path(folder), {results or "stdout.log": text})
