"""What sort of thing a code records: a disease, a symptom, a history or a status."""

from enum import Enum, auto

from .ranges import CodeRange, bare


class Kind(Enum):
    CONDITION = auto()
    SYMPTOM = auto()
    PERSONAL_HISTORY = auto()
    FAMILY_HISTORY = auto()
    STATUS = auto()


# The first kind that holds a code wins.
_RANGES = {
    "icd10cm": {
        Kind.FAMILY_HISTORY: "Z80-Z84",
        Kind.PERSONAL_HISTORY: "Z85-Z87 Z62.81 Z91.4-Z91.5 Z91.81 Z92 Z98.87 I25.2",
        Kind.STATUS: "Z",
        Kind.SYMPTOM: "R",
    },
    "icd9cm": {
        Kind.FAMILY_HISTORY: "V16-V19",
        Kind.PERSONAL_HISTORY: "V10-V13 V15.1-V15.9 V87.4 412",
        Kind.STATUS: "V",
        Kind.SYMPTOM: "780-799",
    },
}
ICD_SYSTEMS = frozenset(_RANGES)
_KINDS = {
    system: [(CodeRange.parse(codes), kind) for kind, ranges in kinds.items() for codes in ranges.split()]
    for system, kinds in _RANGES.items()
}


def kind_of(code: str, system: str) -> Kind:
    spelling = bare(code)
    return next((kind for codes, kind in _KINDS.get(system, ()) if codes.holds(spelling)), Kind.CONDITION)
