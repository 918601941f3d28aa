"""The patient's codes in one note: present, history and status, with what a coder should check."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ...model.bundle import Bundle
from ...ontology.checks import Flag, check_codes
from ...ontology.codes import Kind, kind_of
from ...text.cues import History
from .coded import CodedNote, NoteMention

SECTIONS = ("present", "history", "status")
# A relative's cold or injury is no family history, and Z84.89 would say nothing about it.
_PASSING_ILLNESSES = {
    "icd10cm": ("A0", "B3", "H10", "H6", "J0", "J1", "J2", "R", "S", "T", "U"),
    "icd9cm": ("00", "079", "11", "372", "380", "381", "382", "46", "48", "78", "79", "8", "9"),
}
_VAGUE_FAMILY_HISTORY = ("Z84.89", "V19.8")


@dataclass
class Entry:
    """One code of a summary, with the surest of the mentions behind it."""

    code: str
    description: str
    assertion: str
    confidence: float
    needs_review: bool
    offsets: list[tuple[int, int]] = field(default_factory=list)


class Summary(NamedTuple):
    sections: dict[str, list[Entry]]
    flags: list[Flag]


def summarise(coded: CodedNote, bundle: Bundle) -> Summary:
    ontology = bundle.ontology
    entries: dict[str, Entry] = {}
    for mention, code in patient_codes(coded, bundle):
        link = mention.link
        # Who the relative is has not been checked where only the context named one.
        needs_review = link.needs_review or (mention.assertion == "family" and code != link.code)
        entry = entries.setdefault(code, Entry(code, ontology[code].description, mention.assertion, 0.0, True))
        entry.assertion = "present" if mention.assertion == "present" else entry.assertion
        entry.confidence = max(entry.confidence, link.confidence)
        entry.needs_review &= needs_review
        entry.offsets.append((mention.start, mention.end))
    sections: dict[str, list[Entry]] = {section: [] for section in SECTIONS}
    checked = []
    for entry in entries.values():
        kind = kind_of(entry.code, ontology.system)
        is_past_symptom = kind is Kind.SYMPTOM and entry.assertion == "historical"
        is_history = is_past_symptom or kind in (Kind.PERSONAL_HISTORY, Kind.FAMILY_HISTORY)
        sections["history" if is_history else "status" if kind is Kind.STATUS else "present"].append(entry)
        if not is_past_symptom:
            checked.append(entry.code)
    return Summary(sections, check_codes(ontology, checked))


def patient_codes(coded: CodedNote, bundle: Bundle) -> Iterator[tuple[NoteMention, str]]:
    """The codes that may go on the patient's record, each with its mention."""
    stated = [(mention, code) for mention in coded.mentions if (code := _patient_code(mention, bundle))]
    categories = {code[:3] for _, code in stated}
    for mention, code in stated:
        yield mention, code
        if code == mention.link.code and mention.assertion != "family":
            for companion in mention.link.additional:
                # "Diabetic CKD" needs no N18.9 beside a stage that is given elsewhere.
                if not (companion.endswith(".9") and companion[:3] in categories):
                    yield mention, companion


def _patient_code(mention: NoteMention, bundle: Bundle) -> str | None:
    code, system = mention.link.code, bundle.ontology.system
    if code is None or mention.assertion not in ("present", "historical", "family"):
        return None
    if mention.assertion == "present" or kind_of(code, system) is Kind.FAMILY_HISTORY:
        return code
    if mention.assertion == "historical":
        return bundle.rules.after_history(code, History.PERSONAL)
    family = bundle.rules.after_history(code, History.FAMILY)
    is_telling = family not in _VAGUE_FAMILY_HISTORY and not code.startswith(_PASSING_ILLNESSES.get(system, ()))
    return family if is_telling and kind_of(family, system) is Kind.FAMILY_HISTORY else None
