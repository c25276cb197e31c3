"""One run, ready to start: all that a machine needs to take it through its steps."""

import json
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from saea.errors import SaeaError
from saea.record import Design
from saea.simulators import cmd
from saea.simulators.inputs import COMMAND_FILE, logs_of
from saea.simulators.run_rules import RunRules
from saea.simulators.steps import Order
from saea.simulators.templates import encode
from saea.system import WINDOWS, typed


class Launch(NamedTuple):
    """What to start in a prepared folder. The receipt repeats `note`, which is JSON."""

    argv: list[str] | str  # one line, if it is for cmd
    env: dict[str, str]
    streams: list[str]  # the files for stdin, stdout and stderr
    timeout: float
    note: str


@dataclass(frozen=True)
class RunPlan:
    """It holds no input file, since those are in the run's folder by now."""

    orders: list[Order]
    rules: RunRules
    inputs: Design
    values: dict[str, Any]  # of the placeholders
    case: str
    fidelity: str
    timeout: float | None  # of all steps together
    shared: dict[str, Any]  # `Rules.note` of the files that any step may write, before the first

    def launch(
        self,
        folder: Path,
        inherited: Mapping[str, str],
        index: int = 0,
        spent: float = 0.0,
        made: Collection[str] = (),
    ) -> Launch:
        """Ready a step, on the machine that starts it. Raises SaeaError if the set-up is broken.

        `spent` is the seconds of the earlier steps, and `made` has the files that they wrote.
        """
        order = self.orders[index]
        step, env = order.step, {**inherited, "PWD": str(folder), **order.env}
        argv = order.command(folder, env, made)
        if order.path:  # as Dakota does, so that a driver finds its helpers by name
            env["PATH"] = os.pathsep.join(
                [str(folder), ".", order.path, env.get("PATH", os.defpath)]
            )
        line = cmd.command_line(argv) if WINDOWS else None
        with (folder / COMMAND_FILE).open("ab") as file:
            file.write(encode(f"{line or typed(argv)}\n"))
        for name, text in order.parameters.items():
            (folder / name).write_bytes(encode(text))
        stdin = order.resolved(order.stdin, made) if order.stdin else os.devnull
        if order.stdin and not (folder / stdin).exists():
            raise SaeaError(
                f"stdin: there is no {stdin}. Name a template or a file beside the study."
            )
        is_last = order is self.orders[-1]
        own, left = step.timeout or inf, (self.timeout or inf) - spent
        files = step.rules.note(folder, self.values, step.name)
        note = {
            "folder": str(folder),
            "program": "the command" if step.shell else argv[0],
            "timeout": step.timeout if own < left else self.timeout,
            "files": files | self.shared if is_last else files,
            "step": step.name,
            "index": index,
            "last": is_last,
            "case": self.case,
            "fidelity": self.fidelity,
        }
        streams = [stdin, *logs_of(step.name).values()]
        return Launch(line or argv, env, streams, min(own, left), json.dumps(note))
