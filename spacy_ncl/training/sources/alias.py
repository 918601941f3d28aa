"""What every alias reader yields."""

from typing import NamedTuple


class Alias(NamedTuple):
    """A wording of a code. The code may be incomplete, such as a category or a stem without its extension."""

    text: str
    code: str
    source: str
