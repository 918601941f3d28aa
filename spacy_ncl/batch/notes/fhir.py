"""Coded notes as FHIR R4 Condition resources.

None has a category or an abatement, or is entered-in-error, so the invariants con-3, con-4 and con-5 hold.
"""

import json
import re
import uuid
from collections.abc import Iterable, Iterator
from typing import Any, TextIO
from urllib.parse import quote

from ...io.note_reader import Note
from ...model.bundle import Bundle
from ...ontology.codes import Kind, kind_of
from .coded import CodedNote, NoteMention
from .summary import patient_codes

Resource = dict[str, Any]

_SYSTEMS = {"icd10cm": "http://hl7.org/fhir/sid/icd-10-cm", "icd9cm": "http://hl7.org/fhir/sid/icd-9-cm"}
_TERMINOLOGY = "http://terminology.hl7.org/CodeSystem/"
_VERIFICATION = {"present": "confirmed", "historical": "confirmed", "uncertain": "unconfirmed", "negated": "refuted"}
_ID = re.compile(r"[A-Za-z0-9.-]{1,64}")
_ID_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, "urn:spacy-ncl:condition")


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


def _conditions(notes: Iterable[CodedNote], bundle: Bundle) -> Iterator[Resource]:
    # Ids come from the content, so a repeated note would repeat them.
    written: set[int] = set()
    for coded in notes:
        note = coded.note
        note_key = uuid.uuid5(_ID_NAMESPACE, json.dumps([note.id, note.patient_id, note.text]))
        if note_key.int not in written:
            written.add(note_key.int)
            for code, mention in _deciding_mentions(coded, bundle).items():
                yield _condition(str(uuid.uuid5(note_key, code)), code, mention, note, bundle)


def _deciding_mentions(coded: CodedNote, bundle: Bundle) -> dict[str, NoteMention]:
    """One for each code, lest resources contradict each other: the strongest that affirms it, or else the last."""
    deciding = {
        mention.link.code: mention
        for mention in coded.mentions
        if mention.link.code and mention.assertion in ("negated", "uncertain")
    }
    affirmed = [(code, mention) for mention, code in patient_codes(coded, bundle) if mention.assertion != "family"]
    deciding.update(sorted(affirmed, key=lambda pair: (pair[1].assertion == "present", pair[1].link.confidence)))
    return {
        code: mention
        for code, mention in sorted(deciding.items(), key=lambda pair: pair[1].start)
        if kind_of(code, bundle.ontology.system) is not Kind.FAMILY_HISTORY
    }


def _condition(identity: str, code: str, mention: NoteMention, note: Note, bundle: Bundle) -> Resource:
    ontology = bundle.ontology
    coding = {
        "system": _SYSTEMS.get(ontology.system, f"urn:spacy-ncl:{quote(ontology.system, safe='')}"),
        "version": ontology.release,
        "code": code,
        "display": ontology[code].description,
    }
    clinical = _clinical_status(mention.assertion, kind_of(code, ontology.system))
    review = "; needs review" if mention.link.needs_review else ""
    source = {"identifier": {"value": _string(note.id)}, "display": f"Characters {mention.start} to {mention.end}"}
    return {
        "resourceType": "Condition",
        "id": identity,
        **({"clinicalStatus": _concept("condition-clinical", clinical)} if clinical else {}),
        "verificationStatus": _concept("condition-ver-status", _VERIFICATION[mention.assertion]),
        "code": {"coding": [coding], "text": _string(mention.text)},
        "subject": _subject(note),
        "evidence": [{"detail": [source]}],
        "note": [{"text": f"Coded automatically by spacy-ncl, confidence {mention.link.confidence:.2f}{review}."}],
    }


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
