"""Placeholders: {{name}}, {{name:format}} and {{name=default}}. All else stays byte for byte."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from saea.checks import suggestion
from saea.errors import InputError

BUILT_IN = ("run_id", "run_dir", "study_dir", "python")
_BRACES = '"{{"'  # {{"{{"}} gives two literal braces, as in Jinja
_PLACEHOLDER = re.compile(
    r'\{\{[^\S\r\n]*("\{\{"|[^{}:=\r\n]*?)[^\S\r\n]*(?::([^{}\r\n]*?)|=([^{}\r\n]*?))?[ \t]*\}\}'
)
_NAME = re.compile(r"[^\W\d][\w.-]*")
_WIDTH = re.compile(r"(?:.?[<>=^])?[-+ ]?z?#?0?(\d+)")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(['"]).*""", re.DOTALL)


class Placeholder(NamedTuple):
    name: str
    format: str | None
    default: str | None
    line: int


def decode(data: bytes) -> str:
    """Text from which `encode` gives the same bytes back, whatever their encoding was."""
    return data.decode(errors="surrogateescape")


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def placeholders(text: str, where: str, known: Collection[str] = ()) -> Iterator[Placeholder]:
    """What looks like a name between double braces. Others, such as {{1, 2}}, are the deck's."""
    if "{\0{\0" in text or "{\0\0\0{" in text:
        raise InputError(f"{where} is saved as UTF-16 or UTF-32. Save it as UTF-8.")
    line, position = 1, 0
    for match in _PLACEHOLDER.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        if match[1] in known or _NAME.fullmatch(match[1]):
            yield Placeholder(match[1], match[2], match[3], line)


def check(text: str, where: str, samples: Mapping[str, list[Any]]) -> set[str]:
    """The names that the text uses. Each must have samples, and its format must suit them."""
    used = set()
    for name, spec, default, line in placeholders(text, where, samples):
        place = f"{where}, line {line}" if "\n" in text else where
        if name not in samples and default is None:
            raise InputError(
                f"{place}: {{{{{name}}}}} is not a variable.{suggestion(name, samples)} Add it "
                f"under [variables], or give it a value in place: {{{{{name}=1.5}}}}."
            )
        for value in samples.get(name, ()) if spec else ():
            try:
                spell(name, value, spec)
            except InputError as error:
                raise InputError(f"{place}: {error}") from None
        used.add(name)
    return used


def spell(name: str, value: Any, spec: str | None = None) -> str:
    """A value as a deck has it: full precision, or a Python format whose width is a limit."""
    if isinstance(value, bool):
        value = int(value)
    if not spec:
        return str(value)
    try:
        text = format(value, spec)
    except (TypeError, ValueError):
        raise InputError(
            f"{{{{{name}:{spec}}}}} cannot show {value!r}. Use a Python format such as 10.4f or "
            "12.5E for a real number, 4d for an integer, or 8s for text."
        ) from None
    if (width := _WIDTH.match(spec)) and len(text) > int(width[1]):
        raise InputError(
            f"{{{{{name}:{spec}}}}} gives {text}, which is over {width[1]} columns wide and would "
            "shift the next field. Use fewer decimals or a wider field."
        )
    return text


def fill(text: str, values: Mapping[str, Any], shell: bool = False) -> str:
    """Replace the placeholders. For a shell, each value is one word, within quotes or not."""

    def replace(match: re.Match[str]) -> str:
        name, spec, default = match.groups()
        if name not in values:
            named = default is not None and _NAME.fullmatch(name)
            return default.strip() if named else "{{" if name == _BRACES else match[0]
        word = spell(name, values[name], spec)
        if not shell:
            return word
        before = text[: match.start()].replace(_BRACES, "")
        quote = "".join(_QUOTED.findall(before))  # the one that is still open here, if any
        return f"{quote}{shlex.quote(word)}{quote}"

    return _PLACEHOLDER.sub(replace, text)
