"""Coded notes as FHIR R4 Condition resources.

A problem-list item always has a clinical status (con-3). None has an abatement or is entered-in-error (con-4, con-5).
"""

import json
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TextIO
from urllib.parse import quote

from ...io.note_reader import Note
from ...model.bundle import Bundle
from ...ontology.codes import Kind, kind_of
from .coded import CodedNote, NoteMention
from .summary import patient_codes

Resource = dict[str, Any]

_SYSTEMS = {"icd10cm": "http://hl7.org/fhir/sid/icd-10-cm", "icd9cm": "http://hl7.org/fhir/sid/icd-9-cm"}
_TERMINOLOGY = "http://terminology.hl7.org/CodeSystem/"
_US_CORE_CATEGORY = "http://hl7.org/fhir/us/core/CodeSystem/condition-category"
# Never "confirmed": no person has verified what a program read.
_VERIFICATION = {
    "present": "unconfirmed",
    "historical": "unconfirmed",
    "uncertain": "provisional",
    "negated": "refuted",
}
_ID = re.compile(r"[A-Za-z0-9.-]{1,64}")
_ID_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, "urn:spacy-ncl:condition")


class _Finding(NamedTuple):
    """What one Condition says. `role` is set only for a code that the encounter reports."""

    code: str
    assertion: str
    evidence: Sequence[tuple[int, int]]
    confidence: float
    needs_review: bool
    role: str | None = None


def write_condition_lines(notes: Iterable[CodedNote], stream: TextIO, bundle: Bundle) -> None:
    stream.writelines(json.dumps(condition) + "\n" for condition in _conditions(notes, bundle))


def write_condition_collection(notes: Iterable[CodedNote], stream: TextIO, bundle: Bundle) -> None:
    """A FHIR Bundle, written as it comes. FHIR forbids an empty list, so `entry` waits for the first."""
    stream.write('{"resourceType": "Bundle", "type": "collection"')
    count = 0
    for count, condition in enumerate(_conditions(notes, bundle), 1):
        stream.write(', "entry": [\n' if count == 1 else ",\n")
        stream.write(json.dumps({"fullUrl": f"urn:uuid:{condition['id']}", "resource": condition}))
    stream.write("\n]}\n" if count else "}\n")


def _conditions(notes: Iterable[CodedNote], model: Bundle) -> Iterator[Resource]:
    # Ids come from the content, so a repeated note would repeat them.
    written: set[int] = set()
    for coded in notes:
        note, bundle = coded.note, model.in_release(coded.note.release)
        note_key = uuid.uuid5(_ID_NAMESPACE, json.dumps([note.id, note.patient_id, note.text]))
        if note_key.int not in written:
            written.add(note_key.int)
            for finding in _findings(coded, bundle):
                yield _condition(str(uuid.uuid5(note_key, finding.code)), finding, note, bundle)


def _findings(coded: CodedNote, bundle: Bundle) -> list[_Finding]:
    """The encounter's codes in the order of a claim, then the note's other codes in the order of the text."""
    reported = coded.encounter.codes if coded.encounter else ()
    findings = {
        each.code: _Finding(
            each.code, _assertion_of(each.evidence, coded), each.evidence, each.confidence, each.needs_review, each.role
        )
        for each in reported
    }
    for code, mention in _deciding_mentions(coded, bundle).items():
        link, evidence = mention.link, [(mention.start, mention.end)]
        findings.setdefault(code, _Finding(code, mention.assertion, evidence, link.confidence, link.needs_review))
    return [each for each in findings.values() if kind_of(each.code, bundle.ontology.system) is not Kind.FAMILY_HISTORY]


def _assertion_of(evidence: Sequence[tuple[int, int]], coded: CodedNote) -> str:
    """A reported code is affirmed, except that an inpatient's probable diagnosis is reported too."""
    stated = {
        mention.assertion
        for mention in coded.mentions
        if any(start < mention.end and mention.start < end for start, end in evidence)
    }
    return next((each for each in ("present", "uncertain", "historical") if each in stated), "present")


def _deciding_mentions(coded: CodedNote, bundle: Bundle) -> dict[str, NoteMention]:
    """One for each code, lest resources contradict each other: the strongest that affirms it, or else the last."""
    deciding = {
        mention.link.code: mention
        for mention in coded.mentions
        if mention.link.code and mention.assertion in ("negated", "uncertain")
    }
    affirmed = [(code, mention) for mention, code in patient_codes(coded, bundle) if mention.assertion != "family"]
    deciding.update(sorted(affirmed, key=lambda pair: (pair[1].assertion == "present", pair[1].link.confidence)))
    return dict(sorted(deciding.items(), key=lambda pair: pair[1].start))


def _condition(identity: str, finding: _Finding, note: Note, bundle: Bundle) -> Resource:
    ontology, code = bundle.ontology, finding.code
    coding = {
        "system": _SYSTEMS.get(ontology.system, f"urn:spacy-ncl:{quote(ontology.system, safe='')}"),
        "version": ontology.release,
        "code": code,
        "display": ontology[code].description,
    }
    clinical = _clinical_status(finding.assertion, kind_of(code, ontology.system))
    role = f" as a {finding.role} code" if finding.role else ""
    review = "; needs review" if finding.needs_review else ""
    words = "; ".join(dict.fromkeys(_string(note.text[start:end]) for start, end in finding.evidence))
    source = {"identifier": {"value": _string(note.id)}}
    sources = [source | {"display": f"Characters {start} to {end}"} for start, end in finding.evidence]
    return {
        "resourceType": "Condition",
        "id": identity,
        **({"clinicalStatus": _concept("condition-clinical", clinical)} if clinical else {}),
        "verificationStatus": _concept("condition-ver-status", _VERIFICATION[finding.assertion]),
        "category": [_category(finding, clinical)],
        "code": {"coding": [coding], "text": words or coding["display"]},
        "subject": _subject(note),
        "evidence": [{"detail": sources or [source]}],
        "note": [{"text": f"Coded automatically by spacy-ncl{role}, confidence {finding.confidence:.2f}{review}."}],
    }


def _category(finding: _Finding, clinical_status: str | None) -> Resource:
    if finding.role:
        return _concept("condition-category", "encounter-diagnosis")
    if clinical_status:
        return _concept("condition-category", "problem-list-item")
    # A problem-list item would need a clinical status, which the note does not give.
    return {"coding": [{"system": _US_CORE_CATEGORY, "code": "health-concern"}]}


def _clinical_status(assertion: str, kind: Kind) -> str | None:
    """None where the note does not say, as for "history of asthma"."""
    if assertion not in ("present", "historical"):
        return None
    if kind is Kind.PERSONAL_HISTORY:
        return "inactive"
    return "active" if assertion == "present" else None


def _subject(note: Note) -> Resource:
    if note.patient_id is None:
        return {"type": "Patient", "display": f"The patient of note {_string(note.id)}"}
    reference = {"reference": f"Patient/{note.patient_id}"} if _ID.fullmatch(note.patient_id) else {}
    return reference | {"type": "Patient", "identifier": {"value": _string(note.patient_id)}}


def _concept(system: str, code: str) -> Resource:
    return {"coding": [{"system": _TERMINOLOGY + system, "code": code}]}


def _string(text: str) -> str:
    """A FHIR string holds no control characters, and is never blank."""
    return re.sub(r"[\s\x00-\x1f]+", " ", text).strip() or "-"
