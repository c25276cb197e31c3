"""The study file that `saea init` writes."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from saea.errors import InputError
from saea.simulators.templates import BUILT_IN, Placeholder, decode, placeholders
from saea.system import relative

_STARTER = """\
# A saea study. Paths are relative to this file.
#   saea check {name}    tries one design and shows each output that it read
#   saea run {name}      runs or resumes; the results are in {db}

budget = 100   # runs in all; raise it later to go on
workers = 1    # runs at once
seed = 1
# max_time = "12h"
# stop_when = "mass <= 5"   # end at the first feasible design that meets this

# Limits on outputs, and rules on variables. Keep this line above the first [table].
constraints = []   # such as ["stress <= 200", "2 <= width / height <= 5"]

[variables]   # EDIT: what may vary, and how far
{variables}
# Other kinds:
# ribs = {{ low = 2, high = 8, integer = true }}
# leak = {{ low = 1e-9, high = 1e-3, log = true }}
# gap = {{ low = 1, high = 12, step = 0.5 }}
# bolt = {{ sizes = [6, 8, 10, 16] }}
# alloy = {{ choices = ["6061", "7075"] }}
# welded = {{ binary = true }}
# load = {{ value = 500 }}
# Any kind takes a condition, such as when = "ribs > 2", and a number takes tolerance = "3%".

[objectives]   # EDIT: outputs to make small ("min") or large ("max"); `saea check` lists them
mass = "min"
stiffness = "max"
# cost = {{ direction = "min", expression = "3 * mass + ribs", worst = 40 }}

# Further tables: [baseline] for today's design, [derived] values, load [cases], [fidelities] for a
# cheaper model, and [slurm].

[simulator]   # leave this table out for lab work with `saea ask` and `saea tell`
# Each run has a fresh folder. {{{{name}}}} is replaced, in the command and in the templates.
{command}
# function = "model:simulate"   # in place of a command: simulate(design) in model.py
# files = ["materials.dat"]     # copied into each run's folder
# links = ["mesh"]              # linked there; for what is large and only read
# timeout = "30min"
# fail_if = ["did not converge"]
# keep = "failed"               # delete the folders of good runs

# Outputs are the `name = value` lines that the command prints, unless you say otherwise:
# results = "results.json"      # JSON, CSV, or more `name = value` lines
# patterns = {{ mass = 'Total mass:\\s*(\\S+)' }}
# protocol = "dakota"
"""
_EXAMPLE_VARIABLES = "width = { low = 1, high = 5 }\nheight = { low = 1, high = 10 }"
_EXAMPLE_COMMAND = """\
command = [   # EDIT: your solver and its arguments, in place of this stand-in
    "{{python}}", "-c",
    'print("mass =", {{width}} * {{height}}); print("stiffness =", {{width}} * {{height}}**3 / 12)',
]
# templates = ["model.inp"]"""
_SOLVERS = {".cir": ["ngspice", "-n", "-b"], ".py": ["{{python}}"], ".sh": ["sh"]}


def write_starter(target: Path, decks: Sequence[Path]) -> list[str]:
    """Write the file, never over another, and return the names of the decks' placeholders."""
    every: list[Placeholder] = []
    for deck in decks:
        try:
            text = decode(deck.read_bytes())
        except OSError as error:
            raise InputError(
                f"Cannot read the deck {deck}: {error.strerror}. A study file's name ends in .toml."
            ) from None
        every += placeholders(text, str(deck))
    known = [*BUILT_IN, *(each.formula for each in every if each.formula.isidentifier())]
    found: dict[str, Placeholder] = {}
    for each in every:
        for name in each.names(known):
            if name not in BUILT_IN:  # a formula's format tells nothing of its variables
                found.setdefault(name, each if name == each.formula else Placeholder(name))
    variables = "\n".join(map(_variable, found.values())) or _EXAMPLE_VARIABLES
    command = _command([relative(deck, target.parent) for deck in decks])
    text = _STARTER.format(
        name=target.name, db=target.with_suffix(".db").name, variables=variables, command=command
    )
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{target} exists already. Name another: saea init NEW.toml") from None
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}.") from None
    return list(found)


def _toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)


def _command(decks: list[str]) -> str:
    if not decks:
        return _EXAMPLE_COMMAND
    first = Path(decks[0])
    words = [*_SOLVERS.get(first.suffix.lower(), ["your-solver"])]
    words.append(first.name if first.parts[0] == ".." or first.is_absolute() else decks[0])
    return f"command = {_toml(words)}   # EDIT: your solver\ntemplates = {_toml(decks)}"


def _variable(found: Placeholder) -> str:
    """A line to edit, with what the placeholder's format or default tells of the variable."""
    name = found.formula
    key = name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _toml(name)
    default, kind = (found.default or "").strip(), (found.format or " ")[-1]
    try:
        low, high = sorted((float(default) / 2, float(default) * 2 or 1))
    except ValueError:
        if default or kind == "s":
            return f"{key} = {{ choices = [{_toml(default or 'a')}] }}"
        low, high = (1, 10) if kind == "d" else (0, 1)
    integer = ", integer = true" if kind == "d" else ""
    return f"{key} = {{ low = {low:g}, high = {high:g}{integer} }}"
