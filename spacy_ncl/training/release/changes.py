"""What differs between two releases of a code set, in billable codes."""

from collections.abc import Iterator
from typing import NamedTuple

from ...ontology.tree import Ontology
from .succession import Succession


class Changes(NamedTuple):
    """Each list has a line for each code."""

    headline: str
    added: list[str]
    retired: list[str]
    retitled: list[str]

    def lines(self, most: int | None = None) -> Iterator[str]:
        """With at most so many codes of each kind."""
        yield self.headline
        for heading, codes in (("Added", self.added), ("Retired", self.retired), ("Retitled", self.retitled)):
            if codes:
                shown = codes[:most]
                yield from ("", f"{heading}:", *(f"  {line}" for line in shown))
                if len(shown) < len(codes):
                    yield f"  ... and {len(codes) - len(shown):,} more, in the model card"


def compare(succession: Succession) -> Changes:
    old, new = _titles(succession.old), _titles(succession.new)
    added = [f"{code}  {title}" for code, title in new.items() if code not in old]
    retired = [
        f"{code}  {title} (now {succession.of_code(code) or 'no code'})"
        for code, title in old.items()
        if code not in new
    ]
    retitled = [f"{code}  {title} (was: {old[code]})" for code, title in new.items() if old.get(code, title) != title]
    headline = (
        f"From release {succession.old.release} to {succession.new.release}: {len(new):,} billable codes, "
        f"{len(added):,} added, {len(retired):,} retired, {len(retitled):,} retitled."
    )
    return Changes(headline, added, retired, retitled)


def _titles(ontology: Ontology) -> dict[str, str]:
    return {code: ontology[code].description for code in ontology._billable_codes()}
