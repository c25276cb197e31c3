"""What a simulator's results are tied to."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType

from saea.problem.problem import Problem
from saea.problem.variables import Choice
from saea.record import Fingerprint
from saea.simulators import source, templates
from saea.simulators.assets import content_hash
from saea.simulators.function import Function
from saea.simulators.program import Program
from saea.simulators.used_files import used_files, words_in
from saea.simulators.values import Values


def fingerprint(
    simulator: Function | Program, problem: Problem, unread: Collection[str] = ()
) -> Fingerprint:
    """The files that `unread` names are not hashed."""
    options = [one.options for one in problem.variables.values() if isinstance(one, Choice)]
    options += [(name, *values.values()) for name, values in problem.cases.items()]
    options += [(name, *one.set.values()) for name, one in problem.fidelities.items()]
    choices = {option for each in options for option in each if isinstance(option, str)}
    if isinstance(simulator, Function):
        values = Values(simulator.function)
        found = {f"the value of {name}": one for name, one in values.hashes.items()}
        files = _files_of_function(values, simulator.cwd or Path.cwd(), choices)
    else:
        # A driver may read the parameters by their places.
        places = enumerate(simulator.groups)
        found = {f"the place of {name} among the parameters": str(i) for i, name in places}
        files = _files_of_program(simulator, choices)
    files = {f"file {name}": path for name, path in files.items()}
    for name in files.keys() - set(unread):
        with suppress(OSError):
            found[name] = content_hash(files[name])
    if isinstance(simulator, Function):
        return Fingerprint(simulator.fingerprint(), found, files)
    # A helper that was found, or a solver that gets no placeholder, may read design.json.
    is_plain_to_see = not (files or simulator.reads_design_file())
    is_plain_to_see &= not simulator.used.isdisjoint(problem.variables)
    unused = frozenset(problem.input_names) - simulator.used if is_plain_to_see else frozenset()
    uses_names = not simulator.used.isdisjoint(simulator.rules.names.options)
    defaults = dict(_defaults(simulator))
    return Fingerprint(
        simulator.fingerprint(), found, files, defaults, simulator.rules, unused, uses_names
    )


def _files_of_function(values: Values, cwd: Path, choices: set[str]) -> dict[str, Path]:
    words = set(choices).union(*map(words_in, values.texts))
    code = [Path(function.__code__.co_filename).absolute() for function in values.functions]
    for text in {*values.trace.texts, *map(_source, values.functions)}:
        words |= words_in(text, python=True)
    homes = [cwd, *(file.parent for file in code if file.is_file())]
    found = used_files(dict.fromkeys(homes), words, choices)
    code += [Path(module.__file__ or "").absolute() for module in values.trace.modules]
    return {name: path for name, path in found.items() if path not in code}  # hashed as source


def _source(function: FunctionType) -> str:
    """The function's source or, where it has none, the text that it holds."""
    text, *others = source.texts_of(function)
    constants = [x for code in source.codes(function.__code__) for x in code.co_consts]
    return repr([x for x in constants if isinstance(x, str)]) if others else text


def _files_of_program(program: Program, choices: set[str]) -> dict[str, Path]:
    inputs = program.inputs
    # A run has a folder of its own, so a deck needs one of these to reach the study's.
    ways_out = "study_dir", "../", f"..{os.sep}", str(inputs.base)
    texts = [text for _, text in program.texts if any(way in text for way in ways_out)]
    words = set(choices).union(*map(words_in, texts))
    for asset in inputs.code:
        text = (asset.content or b"").decode(errors="replace")
        words |= words_in(text, python=asset.source.suffix == ".py")
    homes = [inputs.base, *(asset.source.parent for asset in inputs.code)]
    outputs = {Path(name).name for name in program.rules.files}
    listed = {*inputs.taken.values(), *(asset.source for asset in inputs.code)}
    found = used_files(dict.fromkeys(homes), words - outputs, choices)
    return {name: path for name, path in found.items() if listed.isdisjoint([path, *path.parents])}


def _defaults(program: Program) -> Iterator[tuple[str, str]]:
    for where, text in program.texts:
        for found in templates.placeholders(text, where):
            if found.default is not None:
                yield found.formula, found.default
