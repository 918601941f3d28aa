"""From coded rows or notes to one row for each patient: codes, conditions, HCCs and comorbidity scores."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..errors import NclError
from ..io.header import column_key, has_columns
from ..io.note_reader import identifier
from ..io.rows import AddedColumns, Row, Table, as_text
from ..mention import Mention
from ..model.bundle import Bundle
from ..ontology.codes import ICD_SYSTEMS, Kind, kind_of
from ..text.cues import History
from .groups import NEWER, NOT_BILLABLE, Comorbidities, Hcc
from .notes.coded import CodedNote
from .tables.coder import SEVERAL_DIAGNOSES
from .tables.codes import codes_in
from .tables.mentions import MentionColumns, MentionReader

# As `table`, `notes` and `notes --format encounter` write them.
CODE_COLUMNS = ("ncl_code", "code", "codes")
_AFFIRMED, _NOT_AFFIRMED = ("present", "historical"), ("negated", "family", "uncertain", "hypothetical")
# What stands in the column of ids in a row of totals, or in a rule drawn under the header.
_NO_PATIENT = re.compile(r"(?:(?:grand |sub)?totals?|sum)?[\W_]*", re.IGNORECASE)
_TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0", ""], False),
}


class Finding(NamedTuple):
    """One link: a code with its companions, or no code."""

    codes: Sequence[str]
    assertion: str = "present"
    needs_review: bool = False


@dataclass(slots=True)
class _Patient:
    # Whether each code rests on flagged links alone.
    codes: dict[str, bool] = field(default_factory=dict)
    unknown: tuple[str, ...] = ()
    age: float | None = None
    sex: str | None = None
    links: int = 0
    flagged_links: int = 0
    uncoded_links: int = 0
    not_affirmed_links: int = 0


_COUNTS = ("links", "flagged_links", "uncoded_links", "not_affirmed_links")


class Cohort:
    """Keeps each patient's distinct codes and a few counts, so memory grows with the patients and not the rows."""

    def __init__(self, bundle: Bundle) -> None:
        self._ontology, self._rules = bundle.ontology, bundle.rules
        if self._ontology._is_custom or self._ontology.system not in ICD_SYSTEMS:
            raise NclError(f"Comorbidities are defined for ICD codes, not {self._ontology.system}; use an ICD model.")
        self._hcc = Hcc("hcc", self._ontology) if self._ontology.system == "icd10cm" else None
        self._indexes = [Comorbidities(name, self._ontology) for name in ("charlson", "elixhauser")]
        self._flags = {
            f"{index.name}_{re.sub('[^a-z]+', '_', condition.lower())}": (index.name, condition)
            for index in self._indexes
            for condition in index.conditions
        }
        self._patients: dict[str, _Patient] = {}
        self._totals: Counter[str] = Counter()
        # One string for each code, however many patients have it.
        self._spellings: dict[str, str] = {}

    def add(self, patient_id: str, findings: Iterable[Finding], details: Mention | None = None) -> None:
        patient = self._patients.get(patient_id) or self._patients.setdefault(patient_id, _Patient())
        if details is not None:
            patient.age = max((age for age in (patient.age, details.age) if age is not None), default=None)
            patient.sex = details.sex or patient.sex
        for finding in findings:
            if finding.assertion not in _AFFIRMED:
                patient.not_affirmed_links += 1
            elif not finding.codes:
                patient.uncoded_links += 1
            else:
                self._add_codes(patient, finding)

    @property
    def columns(self) -> AddedColumns:
        return {
            "codes": str,
            **({"hcc": str} if self._hcc else {}),
            **{f"{index.name}_score": int for index in self._indexes},
            **dict.fromkeys(_COUNTS, int),
            **dict.fromkeys(["flagged_codes", NEWER, "incomplete_codes", "unknown_codes"], str),
            **dict.fromkeys(self._flags, bool),
            **dict.fromkeys(self._versions(), str),
        }

    def rows(self) -> Iterator[tuple[str, list[Any]]]:
        """In the order in which the patients first appeared."""
        names, versions = list(self.columns), self._versions()
        for patient_id, patient in self._patients.items():
            cells = self._cells(patient) | versions
            self._totals.update({name: cells[name] for name in _COUNTS})
            self._totals.update(name for name in (NEWER, "incomplete_codes", "unknown_codes") if cells[name])
            yield patient_id, [cells[name] for name in names]

    def report(self) -> str:
        """Once `rows` has been read."""
        totals = self._totals
        lines = [
            f"Patients: {len(self._patients):,}. Codes of {self._ontology.system}, release {self._ontology.release}.",
            f"Links counted: {totals['links']:,}, of which {totals['flagged_links']:,} need review. Left out: "
            f"{totals['not_affirmed_links']:,} not affirmed, {totals['uncoded_links']:,} with no code.",
        ]
        remarks = {
            NEWER: "Patients with codes that are newer than a mapping: {:,}; see newer_than_mapping.",
            "incomplete_codes": "Patients with codes too short to group fully: {:,}; see incomplete_codes.",
            "unknown_codes": "Patients with entries that are no codes, and were left out: {:,}; see unknown_codes.",
        }
        return "\n".join(lines + [remark.format(totals[name]) for name, remark in remarks.items() if totals[name]])

    def _add_codes(self, patient: _Patient, finding: Finding) -> None:
        known = [code for code in map(self._spell, finding.codes) if code]
        if len(known) < len(finding.codes):
            unknown = (code[:20] for code in finding.codes if not self._spell(code))
            patient.unknown = tuple(dict.fromkeys((*patient.unknown, *unknown)))
        own = [code for code in known if kind_of(code, self._ontology.system) is not Kind.FAMILY_HISTORY]
        if finding.assertion == "historical":
            own = self._as_history(own)
        for code in own:
            patient.codes[code] = finding.needs_review and patient.codes.get(code, True)
        patient.links += bool(own)
        patient.flagged_links += bool(own) and finding.needs_review
        patient.not_affirmed_links += bool(known) and not own
        patient.uncoded_links += not known

    def _as_history(self, codes: list[str]) -> list[str]:
        """A lasting condition keeps its code and companions. A past one has its history code, and a symptom none."""
        if codes and (past := self._rules.after_history(codes[0], History.PERSONAL)) != codes[0]:
            return [past] if past in self._ontology else []
        return [code for code in codes if kind_of(code, self._ontology.system) is not Kind.SYMPTOM]

    def _spell(self, typed: str) -> str | None:
        # A range names a block or a chapter, which is nobody's code.
        if typed not in self._spellings and typed in self._ontology and "-" not in typed:
            self._spellings[typed] = self._ontology[typed].code
        return self._spellings.get(typed)

    def _cells(self, patient: _Patient) -> dict[str, Any]:
        codes, details = sorted(patient.codes), Mention("", age=patient.age, sex=patient.sex)
        groups: dict[str, set[str]] = {}
        by_status: dict[str, set[str]] = {NEWER: set(), NOT_BILLABLE: set()}
        for grouping in filter(None, (self._hcc, *self._indexes)):
            groups[grouping.name] = set()
            for code in codes:
                found, status = grouping.find(code, details)
                groups[grouping.name].update(found)
                by_status.get(status, set()).add(code)
        lists = {
            "codes": codes,
            "hcc": self._hcc.after_hierarchy(groups["hcc"]) if self._hcc else (),
            "flagged_codes": [code for code in codes if patient.codes[code]],
            NEWER: sorted(by_status[NEWER]),
            "incomplete_codes": sorted(by_status[NOT_BILLABLE]),
            "unknown_codes": patient.unknown,
        }
        return {
            **{name: "|".join(values) or None for name, values in lists.items()},
            **{f"{index.name}_score": index.score(groups[index.name]) for index in self._indexes},
            **{name: getattr(patient, name) for name in _COUNTS},
            **{name: condition in groups[index] for name, (index, condition) in self._flags.items()},
        }

    def _versions(self) -> dict[str, str]:
        return {
            "system": self._ontology.system,
            "release": self._ontology.release,
            **({"hcc_version": self._hcc.version} if self._hcc else {}),
            **{f"{index.name}_version": index.version for index in self._indexes},
            **{f"{index.name}_weights": index.weights for index in self._indexes},
        }


def note_findings(coded: CodedNote) -> Iterator[Finding]:
    """Every mention counts, reported or not. One that is evidence for reported codes stands for those."""
    reported = coded.encounter.codes if coded.encounter else ()
    for mention in coded.mentions:
        link = mention.link
        codes = [each.code for each in reported if (mention.start, mention.end) in each.evidence]
        if codes and mention.assertion in _AFFIRMED:
            yield Finding(codes, "present", link.needs_review)
        else:
            yield Finding((link.code, *link.additional) if link.code else (), mention.assertion, link.needs_review)


class CodedRows:
    """Reads the rows that `table` or `notes` wrote, or anybody's column of codes."""

    def __init__(self, table: Table, id_column: str, columns: MentionColumns, system: str) -> None:
        """`columns.text` is the column of codes."""
        assert columns.text is not None
        self._table, self._id_column, self._system = table, id_column, system
        self._id, self._code = table.position(id_column), table.position(columns.text)
        self._read_details = MentionReader(table, columns) if columns.age or columns.sex else None
        # What the linker said of its own code says nothing of another column's, unless that was converted from it.
        key = column_key(columns.text)
        prefix = {"nclcode": "ncl_", "code": "", "codes": ""}.get(key)
        names = {name: f"{prefix}{name}" for name in ("needs_review", "additional", "system", "reason")}
        names = names if prefix is not None else {}
        names["assertion"] = "ncl_assertion" if key.startswith("ncl") else "assertion"
        if key.startswith("nclicd"):
            names |= {"needs_review": "ncl_needs_review", "reason": columns.text.removesuffix("code") + "status"}
        self._places = {name: table.position(each) for name, each in names.items() if has_columns(table.header, [each])}
        self.with_several_diagnoses = 0

    def __iter__(self) -> Iterator[tuple[str, list[Finding], Mention | None]]:
        header = self._table.header
        for row in self._table:
            patient_id = identifier(row.cells[self._id])
            # Files that were joined repeat their header.
            if patient_id == header[self._id].strip() and row.cells[self._code] == header[self._code]:
                continue
            findings = self._findings(row)
            if not findings and _NO_PATIENT.fullmatch(patient_id or ""):
                continue
            if patient_id is not None:
                cell = self._read_details(row) if self._read_details else None
                yield patient_id, findings, cell.mention if cell else None
            elif any(finding.codes for finding in findings):
                raise self._error(row, f"has a code but no {self._id_column}; fill it in on every row")

    def _findings(self, row: Row) -> list[Finding]:
        said = {name: as_text(row.cells[place]).strip().lower() for name, place in self._places.items()}
        if said.get("system") in ICD_SYSTEMS and said["system"] != self._system:
            raise self._error(row, f"has codes of {said['system']}, not {self._system}; add --model {said['system']}")
        cell = row.cells[self._code]
        if isinstance(cell, list) and all(isinstance(each, dict) for each in cell):
            return [Finding(codes_in(each.get("code")), "present", bool(each.get("needs_review"))) for each in cell]
        assertion, needs_review = said.get("assertion") or "present", _TRUTHS.get(said.get("needs_review", ""))
        if assertion not in (*_AFFIRMED, *_NOT_AFFIRMED):
            raise self._error(row, f"has an unknown assertion; write one of {', '.join(_AFFIRMED + _NOT_AFFIRMED)}")
        if needs_review is None:
            raise self._error(row, "has a needs_review that cannot be read; write true or false")
        self.with_several_diagnoses += said.get("reason") == SEVERAL_DIAGNOSES
        codes = codes_in(cell)
        if not codes:
            return [Finding((), assertion)] if said.get("reason") not in (None, "", "empty") else []
        if "additional" in self._places:
            return [Finding(codes + codes_in(row.cells[self._places["additional"]]), assertion, needs_review)]
        return [Finding([code], assertion, needs_review) for code in codes]

    def _error(self, row: Row, fault: str) -> NclError:
        return NclError(f"Row {row.number} of {self._table.name} {fault}.")
