"""The reading of a Doc, made once and shared by the components."""

from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from spacy.tokens import Doc

from ..context.reading import Reading
from ..context.rules import Rules, built_in

# A user's own rules travel with the Doc, so that it reads the same in another process.
_RULES_KEY: Any = ("._.", "_ncl_rules", None, None)
_READINGS: WeakKeyDictionary[Doc, Reading] = WeakKeyDictionary()


def read_doc(doc: Doc, rules: Rules) -> Reading:
    """Reads the Doc by these rules, which later components then follow."""
    if rules.own:
        doc.user_data[_RULES_KEY] = dict(rules.own)
    else:
        doc.user_data.pop(_RULES_KEY, None)
    reading = _READINGS[doc] = Reading(doc.text, rules)
    return reading


def reading_of(doc: Doc) -> Reading:
    """The reading that an earlier component made, or else a new one."""
    reading = _READINGS.get(doc)
    if reading is None:
        own = doc.user_data.get(_RULES_KEY)
        reading = _READINGS[doc] = Reading(doc.text, _rules(tuple(own.items())) if own else built_in())
    return reading


@lru_cache(maxsize=4)
def _rules(own: tuple[tuple[str, str], ...]) -> Rules:
    return Rules(dict(own))
