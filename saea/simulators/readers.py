"""Outputs from a solver's lines, patterns and JSON. Of repeated values the last counts."""

import json
import math
import re
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import Any

from saea.curves import Curve, compact, last_row
from saea.problem.units import unit_in
from saea.simulators.fields import (
    REACH,
    Field,
    Fields,
    Suffixes,
    Unreadable,
    doubtful,
    leading_field,
    whole_field,
)
from saea.simulators.logs import Log, line_at

EXTRAS = 100  # outputs that the study does not name; a chatty log must not flood the table
_LARGEST_JSON = 200_000_000  # bytes. JSON is read whole, and takes several times its size.
_MENTIONS = 2000  # of a name in a window, that are looked at closely
_LONGEST_LINE = 10_000  # characters before a name that are looked at

_INK = re.compile(r"\S")
_EQUALS = r"[^\S\n]*+=(?!=)"
_PAIR = re.compile(rf"^[^\S\n]*+([^\W\d][\w.:/@#%()\[\]-]*+){_EQUALS}", re.MULTILINE)
_VALUE_ENDS = re.compile(r"(?:[\d.,;]|\d +(?P<word>[^\W\d]\S*[^\s\d.,;]|[A-Z]))\s+$")
# Words before a name that make it the final value, and words that may. Any other word names
# another quantity, as in "max stress" or "initial mass".
_FINAL = re.compile(
    r"[^\w#%!]*(?:final|converged|result)(?: (?:value|result|solution)s?(?: of| for)?)?\W*\s",
    re.IGNORECASE,
)
_PERHAPS_FINAL = re.compile(
    r"\b(?:final|converged|results?|last|best|optim\w+|corrected|updated|new|solution|outputs?|"
    r"done|finished|end|info|iter|iteration|step|cycle)\b[\W\d]*(?:after \d+ \w+\W*)?\s$",
    re.IGNORECASE,
)
# LTspice's "peak: MAX(v(out))=3.5 FROM 0 TO 1". In capitals, AT gives the time of a crossing.
_MEASURED = r": [^=\n]{1,200}=(?:[^\n]{0,200} AT )?"
_MEASURED_WHERE = re.compile(r" (?:FROM \S+ TO|AT|at) \S+$")


def read_lines(log: Log, names: Collection[str], suffixes: Suffixes = None) -> Fields:
    """Lines that start with `name = value`. A wanted name may also follow such a pair."""
    wanted = {name: field for name in names if (field := _last_value(log, name, names, suffixes))}
    text, first = next(log.windows())
    ends = {match[1]: match.end() for match in _PAIR.finditer(text, first)}
    others = {
        name: leading_field(text[end : end + REACH], suffixes)
        for name, end in islice(ends.items(), 2 * EXTRAS + len(names))
    }
    return others | wanted


def _last_value(log: Log, name: str, names: Collection[str], suffixes: Suffixes) -> Field | None:
    """The name's last value, unless a later line that may be meant in its place differs."""
    rival: tuple[Any, str] | None = None
    for text, match in _mentions(log, name):
        before = text[max(match.start() - _LONGEST_LINE, 0) : match.start()].rpartition("\n")[2]
        if before.lstrip() and (before + name).lstrip() in names:  # such as "best mass"
            continue
        label = _label(before, names)
        counts = not label.strip() or bool(_FINAL.fullmatch(label))
        if match["measured"] and (before.strip() or not _is_measurement(log, text, match.end())):
            continue
        if not counts and (rival or not _may_be_final(label)):
            continue
        field = leading_field(text[match.end() : match.end() + REACH], suffixes)
        if not counts:
            rival = field.value, line_at(text, match.start())
        elif rival and rival[0] != field.value:
            return doubtful(rival[1], f"is {field.value}, unless a later line is meant")
        else:
            return field
    return None


def _mentions(log: Log, name: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each place where the name is given a value, from the last back.

    Beyond the last few in a window, only those that start a line are worth the time.
    """
    word = re.escape(name)  # it leads the pattern, which makes the search several times quicker
    value = rf"(?:{_EQUALS}|(?P<measured>{_MEASURED}))"
    for text, first in log.windows():
        if "=" not in text:
            continue
        latest = deque(re.compile(rf"{word}(?<!\w{word}){value}").finditer(text, first), _MENTIONS)
        yield from ((text, match) for match in reversed(latest))
        if len(latest) == _MENTIONS:
            leading = re.compile(rf"^[^\S\n]*+{word}{value}", re.MULTILINE)
            earlier = deque(leading.finditer(text, first, latest[0].start()), 1)
            yield from ((text, match) for match in earlier)


def _label(before: str, names: Collection[str]) -> str:
    """The words that qualify a name. In a row of pairs, they are those before the first pair."""
    end = _VALUE_ENDS.search(before[-40:])
    if not end or (end["word"] and not unit_in(end["word"])) or "=" not in before:
        return before
    first = before.partition("=")[0].strip()
    if len(before) == _LONGEST_LINE or first in names:
        return ""
    is_comment = first.startswith(("#", "%", "!"))
    return before if is_comment else first.removesuffix(first.rpartition(" ")[2])


def _may_be_final(before: str) -> bool:
    is_comment = before.lstrip().startswith(("#", "%", "!"))
    return not is_comment and bool(_PERHAPS_FINAL.search(before[-80:]))


def _is_measurement(log: Log, text: str, position: int) -> bool:
    line = line_at(text, position)
    return bool(_MEASURED_WHERE.search(line) or re.match("Circuit: |LTspice", log.head))


def read_pattern(log: Log, pattern: re.Pattern[str], suffixes: Suffixes = None) -> Field | None:
    """The last match's first group, or else the word after it. None without a match."""
    for text, first in log.windows():
        for match in deque(pattern.finditer(text, first), maxlen=1):
            rest = text[match.end() : match.end() + 10 * REACH]
            if not match[0].endswith("\n"):
                rest = rest.partition("\n")[0]
            else:
                rest = "" if pattern.groups else rest.lstrip().partition("\n")[0]
            if (match[0] + rest).rstrip().endswith("failed!"):  # ngspice quotes the measurement
                return Field("failed!")
            if pattern.groups:
                return _group(match, suffixes)
            return leading_field(rest.lstrip(" \t:="), suffixes)
    return None


# What a group may stop short of. An exponent is the number's own even if the match takes it in.
_EXPONENT = re.compile(r"(?:[eEdD][+-]?\d+|[+-]\d{3})(?![\d.])")
_DECIMAL_COMMA = re.compile(r",\d\S*")
_CONTINUATION = re.compile(
    r"""[^\W\d_][\w+-]*                         # 10|u
      | \.\d\S*                                 # 1|.5
      | (?:(?<=[eE][+-]\d)|(?<=[eE]\d))\d+(?![\d.])   # 1e-1|0
      | (?:\ +[eEdD]\ ?[+-]?|\ *[xX*\u00d7]\ *10(?:\^|\*\*)[+-]?)\d+(?!\S)  # 1.5| E+03
    """,
    re.VERBOSE,
)


def _group(match: re.Match[str], suffixes: Suffixes) -> Field:
    """The whole of the number that the first group has a part of."""
    if not match[1]:
        return Field("")
    text, (start, end) = match.string, match.span(1)
    before = text[max(start - 2, 0) : start]
    if _starts_late(match.re.pattern, before) and re.match(r"[\d.]", match[1]):
        why = "is only the end of a number"
        return doubtful(line_at(text, start), why, r"Take all of it, with a group such as (\S+)")
    more = _EXPONENT.match(text, end) if "." in match[1] or text[end : end + 1].isalpha() else None
    if not more and end == match.end():
        more = _CONTINUATION.match(text, end)
        if not more and "." not in match[1] and not before.endswith(","):
            more = _DECIMAL_COMMA.match(text, end)
    end = more.end() if more else end
    value = text[start:end].strip().rstrip(",;").strip('"')
    field = whole_field(value, suffixes)
    if field.doubt and "(" not in value:
        field = whole_field(value.rstrip(")]}"), suffixes)
    if type(field.value) is not float or field.unit:
        return field
    return field._replace(unit=unit_in(text[end : end + REACH].partition("\n")[0]))


def _starts_late(pattern: str, before: str) -> bool:
    """Whether the pattern has skipped a minus sign or digits, and does not say that it means to."""
    if re.fullmatch(r"[\s=:(,eE]?-", before):
        return not re.search(r"-[]?*]*\(|\{\d", pattern)
    is_greedy = re.search(r"\.[*+]\(", pattern)
    return bool(is_greedy and re.search(r"\d\.?$|[\d.][eE]$|[eE]\+$", before))


def read_json(log: Log, suffixes: Suffixes = None) -> Fields:
    """An object, or the last of a list or of lines of them. Nested names are joined by dots."""
    text, position = next(log.windows())
    if position and log.path.suffix.lower() != ".jsonl":
        if log.size > _LARGEST_JSON:
            raise Unreadable(
                f"is over the limit of {_LARGEST_JSON // 10**6} MB for JSON. "
                "Write the outputs to a file of their own, or read them with patterns"
            )
        text, position = log.text(), 0
    decoder, text = json.JSONDecoder(), text[position:].strip()
    try:
        data, position = decoder.raw_decode(text)
        while more := _INK.search(text, position):
            data, position = decoder.raw_decode(text, more.start())
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"is not valid JSON ({error})") from None
    if isinstance(data, list) and data:
        data = data[-1]
    if not isinstance(data, dict):
        raise Unreadable('holds no JSON object such as {"mass": 1.5}')
    return _flatten(data, "", suffixes)


def _flatten(data: dict[str, Any], prefix: str, suffixes: Suffixes) -> Fields:
    flat: Fields = {}
    for name, value in data.items():
        if isinstance(value, dict):
            flat = _flatten(value, f"{prefix}{name}.", suffixes) | flat
        elif isinstance(value, str):
            flat[prefix + name] = whole_field(value, suffixes)
        elif isinstance(value, list):
            flat[prefix + name] = Field(_as_curve(value))
        else:
            flat[prefix + name] = Field(value)
    return flat


def _as_curve(items: list[Any]) -> Any:
    """A list of numbers as a curve. Strict JSON has null for NaN."""
    if None in items and float in map(type, items):
        items = [math.nan if item is None else item for item in items]
    return compact(items)


def trim(fields: Mapping[str, Field], names: Collection[str]) -> Fields:
    """The wanted outputs, and of the others the first single values and the first curves."""
    extras = [
        name
        for name, (value, *_) in fields.items()
        if name not in names and name and value != "" and not isinstance(value, list)
    ]
    arrays = [name for name in extras if type(last_row(fields[name].value)) is Curve]
    singles = [name for name in extras if type(last_row(fields[name].value)) is not Curve]
    kept = {*names, *singles[:EXTRAS], *arrays[:EXTRAS]}
    return {name: field for name, field in fields.items() if name in kept}
