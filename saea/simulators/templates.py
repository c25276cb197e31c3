"""Placeholders: {{name}}, {{formula}}, either with a :format, and {{name=default}}.

All else stays byte for byte. Formulas need NumPy, so they are imported only where there is one.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from itertools import islice, product
from typing import Any, NamedTuple

from saea.checks import suggestion
from saea.errors import InputError

BUILT_IN = ("run_id", "run_dir", "study_dir", "python")
FIELD = 19  # characters of a real, which with a sign fill the 20 that CalculiX reads
_BRACES = '"{{"'  # {{"{{"}} gives two literal braces, as in Jinja
BETWEEN_BRACES = re.compile(r'\{\{(\s*"\{\{"\s*|[^{}]*)\}\}')
_NAME = re.compile(r"[^\W\d][\w.-]*")
_WITH_DEFAULT = re.compile(r"([^:=]*[^:=<>!])=(?!=)(.*)")
_WITH_FORMAT = re.compile(r"""((?:'[^']*'|"[^"]*"|[^:'"])*):(.*)""")
_WIDTH = re.compile(r"(?:.?[<>=^])?[-+ ]?z?#?0?(\d+)")
_TRIED = 64  # combinations of its variables' extremes, on which a formula's format is checked
_LITERAL = f"If these braces are the deck's own, write the first two as {{{{{_BRACES}}}}}."


class NoValueError(InputError):
    """A formula has no value for one design, as 1 / x has none at zero."""


class Placeholder(NamedTuple):
    formula: str  # most often just a name
    format: str | None = None
    default: str | None = None
    line: int = 0

    def __str__(self) -> str:
        spec = f":{self.format}" if self.format else ""
        default = "" if self.default is None else f"={self.default}"
        return f"{{{{{self.formula}{spec}{default}}}}}"

    def names(self, known: Collection[str]) -> list[str]:
        """The names that it reads, known or not. Other text, such as {{1, 2}}, reads none."""
        if self.formula in known:
            return [self.formula]
        mentioned = _mentioned(self.formula, known, after=r"[^\W\d]")  # 2x mentions x
        if _NAME.fullmatch(self.formula) and (self.default is not None or not mentioned):
            return [self.formula]
        with suppress(InputError):
            if re.search(r"[^\W\d]", self.formula):
                from saea.simulators.formulas import read_formula

                return read_formula(self.formula, tuple(known)).names
        return mentioned or _mentioned(self.format or self.default or "", known)

    def text(self, values: Mapping[str, Any]) -> str:
        """What stands in its place, given a value for each of its names."""
        if self.formula in values:
            return spell(self.formula, values[self.formula], self.format)
        from saea.simulators.formulas import read_formula

        formula = read_formula(self.formula, tuple(values))
        if (value := formula.at(values)) is None:
            given = ", ".join(f"{name} = {values[name]}" for name in formula.names)
            raise NoValueError(f"{self} has no finite value at {given}")
        return spell(self.formula, value, self.format)


def _mentioned(text: str, known: Collection[str], after: str = r"\w") -> list[str]:
    """The known names that stand in the text as words: not right `after` such a character."""
    present = [name for name in known if name in text]
    return [name for name in present if re.search(rf"(?<!{after}){re.escape(name)}(?!\w)", text)]


def _placeholder(inside: str) -> Placeholder:
    if parts := _WITH_DEFAULT.fullmatch(inside.strip()):
        return Placeholder(parts[1].strip(), default=parts[2].strip())
    if parts := _WITH_FORMAT.fullmatch(inside.strip()):
        return Placeholder(parts[1].strip(), format=parts[2])
    return Placeholder(inside.strip())


def decode(data: bytes) -> str:
    """Text from which `encode` gives the same bytes back, whatever their encoding was."""
    return data.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def placeholders(text: str, where: str, known: Collection[str] = ()) -> Iterator[Placeholder]:
    """What reads a name between double braces."""
    if "{\0{\0" in text or "{\0\0\0{" in text:
        raise InputError(f"{where} is saved as UTF-16 or UTF-32. Save it as UTF-8.")
    line, position = 1, 0
    for match in BETWEEN_BRACES.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        found = _placeholder(match[1])
        if found.names(known):
            yield found._replace(line=line)


def check(text: str, where: str, samples: Mapping[str, list[Any]]) -> list[Placeholder]:
    """The placeholders that the design fills. Each must give text for its names' samples."""
    filled = []
    for found in placeholders(text, where, samples):
        try:
            if found.formula not in samples and found.default is not None:
                _check_default(found, samples)
            else:
                _check_values(found, samples)
                filled.append(found)
        except InputError as error:
            place = f"{where}, line {found.line}" if "\n" in text else where
            raise InputError(f"{place}: {error}") from None
    return filled


def _check_default(found: Placeholder, known: Collection[str]) -> None:
    if not _NAME.fullmatch(found.formula) or _mentioned(found.default or "", known):
        raise InputError(
            f"{found}: = stands between a name and a constant. For arithmetic, write the formula "
            f"alone, as in {{{{width / 2}}}}, and compare with ==. {_LITERAL}"
        )


def _check_values(found: Placeholder, samples: Mapping[str, list[Any]]) -> None:
    names = found.names(samples)
    for name in names:
        if name not in samples:
            in_place = f", or give it a value in place: {{{{{name}=1.5}}}}"
            raise InputError(
                f"{{{{{name}}}}} is not a variable.{suggestion(name, samples)} Add it under "
                f"[variables]{in_place if name == found.formula else ''}. {_LITERAL}"
            )
    combinations: Iterator[tuple[Any, ...]] = product(*(samples[name] for name in names))
    if found.formula not in samples:
        from saea.simulators.formulas import read_formula

        try:
            read_formula(found.formula, tuple(samples)).check(samples)
        except InputError as error:
            raise InputError(f"{error}. {_LITERAL}") from None
        combinations = islice(combinations, _TRIED)
    for values in combinations:
        with suppress(NoValueError):  # the rules may keep the search away from there
            found.text(dict(zip(names, values, strict=True)))


def spell_real(value: float) -> str:
    """As exact as fits in `FIELD`, and with a point: Fortran's F10.4 reads 1e-05 as 1e-09."""
    text, digits = repr(float(value)), 16
    while len(text.lstrip("-")) > FIELD:
        text, digits = f"{value:.{digits}g}", digits - 1
    return text if "." in text else repr(float(text)).replace("e", ".0e")


def spell(name: str, value: Any, spec: str | None = None) -> str:
    """A value as a deck has it. `spec` is a Python format, whose width is a limit."""
    if isinstance(value, bool):
        value = int(value)
    if not spec:
        return spell_real(value) if isinstance(value, float) else str(value)
    try:
        text = format(value, spec)
    except (TypeError, ValueError):
        raise InputError(
            f"{Placeholder(name, spec)} cannot show {value!r}. Use a Python format such as 10.4f "
            "or 12.5E for a real number, 4d for an integer, or 8s for text."
        ) from None
    if (width := _WIDTH.match(spec)) and len(text) > int(width[1]):
        raise InputError(
            f"{Placeholder(name, spec)} gives {text}, which is over {width[1]} columns wide and "
            "would shift the next field. Use fewer decimals or a wider field."
        )
    return text


def fill(text: str, values: Mapping[str, Any], through: Callable[[str], str] = str) -> str:
    """Replace the placeholders that `values` can fill. Each one's text passes `through`."""

    def replace(match: re.Match[str]) -> str:
        found = _placeholder(match[1])
        names = found.names(values)
        if found.formula not in values and found.default is not None:
            return found.default if names else match[0]
        if names and all(name in values for name in names):
            return through(found.text(values))
        return "{{" if found.formula == _BRACES else match[0]

    return BETWEEN_BRACES.sub(replace, text)
