"""Checks of settings. spaCy's own validation lets "3" through as an int."""

import math
from typing import Any

from ..errors import NclError


def check_integer(name: str, value: Any, least: int, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise NclError(f"The setting {name} is {value!r}; set it to a whole number {_span(least, most)}.")


def check_number(name: str, value: Any, least: float, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not least <= value <= most or value == math.inf:
        raise NclError(f"The setting {name} is {value!r}; set it to a number {_span(least, most)}.")


def check_switch(name: str, value: Any) -> None:
    if not isinstance(value, bool):
        raise NclError(f"The setting {name} is {value!r}; set it to true or false.")


def check_text(name: str, value: Any) -> None:
    if value is not None and not isinstance(value, str):
        raise NclError(f"The setting {name} is {value!r}; set it to a string or null.")


def check_texts(name: str, value: Any) -> None:
    if value is not None and not (isinstance(value, list | tuple) and value and all(isinstance(v, str) for v in value)):
        raise NclError(f"The setting {name} is {value!r}; set it to a list of one or more strings, or to null.")


def check_registered(name: str, value: Any, example: str) -> None:
    if value is not None and not callable(value):
        raise NclError(
            f'The setting {name} is {value!r}; name a registered function, such as {{"@misc": "{example}"}}.'
        )


def _span(least: float, most: float) -> str:
    return f"of {least} or more" if most == math.inf else f"from {least} to {most}"
