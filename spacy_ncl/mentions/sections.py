"""A note's headings, and what each says of the text below it."""

import re
from enum import Enum, auto
from typing import NamedTuple

from ..text.triggers import RELATIVE


class Section(Enum):
    PROBLEMS = auto()
    PAST = auto()
    SURGICAL = auto()
    FAMILY = auto()
    FAMILY_AND_SOCIAL = auto()
    DIFFERENTIAL = auto()
    ALLERGIES = auto()
    DENIED = auto()
    ADVICE = auto()
    OTHER = auto()


# Sections whose short items are diagnoses, whatever their words.
LISTS = (Section.PROBLEMS, Section.PAST, Section.SURGICAL, Section.DIFFERENTIAL)

_HX = r" ?(?:history|hx)"
_NAMES = {
    Section.FAMILY_AND_SOCIAL: rf"fam(?:ily)? ?(?:/|and|&) ?soc(?:ial)?{_HX}|soc(?:ial)? ?(?:/|and|&) ?family{_HX}",
    Section.FAMILY: rf"fam(?:ily)?(?: medical)?{_HX}|fm?hx?|f/h",
    Section.DIFFERENTIAL: r"differentials?(?: diagnos[ie]s)?|ddx|dd",
    Section.PROBLEMS: (
        r"(?:(?:clinical|final|primary|principal|secondary|other|additional|admission|admitting|discharge|working"
        r"|active|current|chronic|visit|(?:pre|post)[- ]?op(?:erative)?) ){0,2}"
        r"(?:diagnos[ie]s|dx|impressions?|imp|problems?(?: list)?|assessment(?: ?(?:and|&|/) ?plan)?)"
        r"|a ?[/&] ?p|impression ?(?:and|&|/) ?plan|(?:chief|presenting) complaints?|cc|pc"
        r"|reason for (?:visit|admission|consult(?:ation)?|referral)|indications?|comorbidities"
    ),
    Section.SURGICAL: rf"(?:past )?surgical{_HX}|pastsurgical|pshx?|(?:past|prior|previous) surgeries",
    Section.PAST: rf"(?:past ?)?medical(?: ?(?:and|&|/) ?surgical)?{_HX}|past{_HX}|pmhx?|pmh/psh|mhx|background",
    Section.ALLERGIES: r"(?:(?:drug|medication|known) )?allerg(?:y|ies)",
    Section.DENIED: r"(?:(?:the )?(?:patient|pt|he|she) )?denies(?: the following| any)?|(?:pertinent )?negatives"
    r"|negative for",
    Section.ADVICE: r"(?:return|discharge) precautions|safety[- ]?net(?:ting|ted)?|risks|side effects|warning signs"
    r"|(?:return|call|seek help)(?: \w+){0,4} (?:if|for)",
    Section.OTHER: (
        r"history(?: of (?:the )?present(?:ing)? (?:illness|complaint))?|hx|hpi|hpc|genhx|subjective|objective|plan"
        rf"|(?:social|drug|gyn|ob|other_){_HX}|shx?|dhx?|(?:(?:home|current|discharge) )?med(?:ication)?s?|rx|ice"
        r"|review of systems|ros|(?:physical )?exam(?:ination)?|pe|o/e|vitals?(?: signs)?|labs?|imaging|results"
        r"|findings|investigations|procedures?|(?:hospital|ed) ?course|disposition|follow[- ]?up|immuni[sz]ations"
        r"|recommendations?|management|treatment|prognosis|(?:patient )?instructions|social"
    ),
}
_NAMED = "|".join(f"(?P<{section.name}>{names})" for section, names in _NAMES.items())
# At the start of a line a heading may end in a dash, or in nothing. After a sentence, it needs its colon.
_HEADING = re.compile(
    rf"(?:^[ \t#*_]{{0,8}}|(?<=[.:;] )|(?<=[.:;]  ))(?:{_NAMED})"
    r"(?:[ *_]{0,3}:[*_]{0,2}|[ *_]{0,3}(?P<bare>[-–;](?!\w\w?\b)|(?=\r?$)|(?<=[Hh]x|[MF]H) (?=(?-i:[A-Z]))))"
    r"|(?P<gap>\n[ \t\r]*\n)(?![ \t]*(?:[-*•]|\d+[.)]))"
    rf"|^(?!{RELATIVE}|[pm]aternal|[mp]g[mf]\b)(?P<unknown>(?-i:[A-Z])[\w /&-]{{1,30}}:)",
    re.I | re.M,
)


class Heading(NamedTuple):
    start: int
    end: int
    section: Section


def find_headings(text: str) -> list[Heading]:
    """The start of the text, and the place where a section lapses, count as empty headings."""
    headings = [Heading(0, 0, Section.OTHER)]
    for match in _HEADING.finditer(text):
        last = headings[-1]
        named = next((section for section in Section if match[section.name]), None)
        if named is not None:
            if match["bare"] is None or not match.start() or text[match.start() - 1] == "\n":
                headings.append(Heading(match.start(), match.end(), named))
        elif last.section not in (Section.OTHER, Section.PROBLEMS) and _ends_section(text, match, last):
            headings.append(Heading(match.start(), match.start(), Section.OTHER))
    return headings


def _ends_section(text: str, match: re.Match[str], last: Heading) -> bool:
    """A blank line does, once the section has some text. So does a label, though "HTN: stable" is a list's item."""
    if match["gap"]:
        return match.start() - last.end > 20 or bool(text[last.end : match.start()].strip())
    return last.section not in LISTS
