"""The errors that saea raises on purpose. Their messages are written for the user."""

from typing import Any


class SaeaError(Exception):
    """Something that the user can mend; the message says what and how."""


class InputError(SaeaError, ValueError):
    """An argument, a file or a setting is not what was expected."""


class SetupError(SaeaError):
    """The simulator cannot work until something is mended. `result` holds what it gave so far."""

    result: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.args
