"""Which section each block belongs to: where sections start, where they lapse, and where they resume."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from .headings import Block
from .rules import SUBSECTION, Rules, heading_key

# Sections that go problem by problem, so that "Plan:" or "Labs:" may be a part of one problem.
BY_PROBLEM = frozenset(["assessment", "impression", "plan", "hospital_course", "medical_decision_making"])
DIAGNOSES = frozenset(
    f"{kind}diagnosis"
    for kind in (
        "",
        "admission_",
        "discharge_",
        "principal_",
        "secondary_",
        "preoperative_",
        "postoperative_",
        "final_",
    )
)
# Sections that colour all their text, and so must not run on into the next.
_HISTORIES = frozenset(
    ["past_medical_history", "past_surgical_history", "family_history", "family_and_social_history", "allergies"]
)
_LAPSING = _HISTORIES | {"differential_diagnosis", "medications", "social_history"}
_WITH_LABELS = BY_PROBLEM | {"physical_exam", "review_of_systems", "results", "findings", "final_diagnosis", "vitals"}


@dataclass
class Part:
    """A section in the making. Text before any heading, or after a section has lapsed, has no kind."""

    kind: str | None
    heading: Block | None
    blocks: list[Block] = field(default_factory=list)


def group_blocks(flat: str, blocks: Iterable[Block], rules: Rules) -> list[Part]:
    parts = [Part(None, None)]
    # The last section that went problem by problem, and the marker of its last problem.
    outer: tuple[str, Block] | None = None
    for block in blocks:
        part = parts[-1]
        kind = _heading_kind(flat, block, part, rules)
        if kind is not None:
            parts.append(Part(kind, block if block.name else None))
        elif outer and outer[0] != part.kind and _continues(block, outer[1], part):
            parts.append(Part(outer[0], None))
        elif part.kind == "vitals" and block.kind == SUBSECTION:
            parts.append(Part("physical_exam", None))
        elif _has_lapsed(flat, block, part):
            was_inside = part.kind == "differential_diagnosis" and parts[-2].kind in BY_PROBLEM
            parts.append(Part(parts[-2].kind if was_inside else None, None))
        part = parts[-1]
        if part.kind in ("assessment", "impression", "hospital_course") and (block.number or block.marker == "#"):
            outer = part.kind, block
        part.blocks.append(block)
    return [part for part in parts if part.blocks]


def _heading_kind(flat: str, block: Block, part: Part, rules: Rules) -> str | None:
    if block.name is None:
        return "other" if part.kind in _HISTORIES and _is_title(flat, block, rules) else None
    if block.kind == SUBSECTION:
        return None
    if block.kind is not None:
        is_in_line = (
            not block.breaks
            and block.kind in ("instructions", "results", "medications")
            and part.heading is not None
            and not _is_inline(flat, part.heading)
        )
        is_in_list = part.kind in BY_PROBLEM and (block.marker not in ("", "##", "###") or is_in_line)
        return None if is_in_list and block.kind != "differential_diagnosis" else block.kind
    if block.marker or part.kind in _WITH_LABELS or part.heading is None or part.heading.name is None:
        return None
    name = flat[slice(*block.name)]
    if part.kind in _LAPSING and not _names_relative(flat[block.start : block.end], rules):
        is_next_row = block.breaks and part.kind in _HISTORIES and _is_inline(flat, part.heading)
        if is_next_row and "family" not in part.kind or not rules.words["heading_words"].isdisjoint(heading_key(name)):
            return "other"
    # A transcription's headings are in capitals, and its text is not.
    is_alike = name.isupper() and len(name) > 5 and flat[slice(*part.heading.name)].isupper()
    is_kin = part.kind in ("family_history", "family_and_social_history", "social_history")
    return "other" if is_alike and not is_kin and not flat[block.name[1] : block.end].isupper() else None


def _is_title(flat: str, block: Block, rules: Rules) -> bool:
    """True for a line such as "Nursing assessment", which no row names."""
    line = flat[block.start : min(block.end, block.start + 60)]
    words = heading_key(line)
    is_short = bool(block.breaks) and not block.marker and 0 < len(words) <= 4 and line[-1] != "."
    return is_short and words[-1] in rules.words["title_words"] and words[0] not in ("no", "abnormal", "normal")


def _names_relative(line: str, rules: Rules) -> bool:
    words = heading_key(line[:200])
    return any(rules.relatives.match(words, at) for at in range(len(words)))


def _is_inline(flat: str, heading: Block) -> bool:
    return bool(flat[heading.body : min(heading.end, heading.body + 8)].strip(" *_"))


def _continues(block: Block, last: Block, part: Part) -> bool:
    """True for the next problem of a list that a heading such as "Plan:" broke into."""
    if last.number is None:
        return block.marker == last.marker and part.kind in ("plan", "medications", "results", "differential_diagnosis")
    return block.number == last.number + 1 and not any(each.number for each in part.blocks[-20:])


def _has_lapsed(flat: str, block: Block, part: Part) -> bool:
    """A blank line ends a history, unless its own text is set out with blank lines."""
    if part.kind not in _LAPSING or part.heading is None:
        return False
    is_inline = _is_inline(flat, part.heading)
    if part.kind == "differential_diagnosis" and is_inline and block.breaks:
        return True
    if block.breaks < 2 or block.marker or block.kind == SUBSECTION:
        return False
    return is_inline or len(part.blocks) > 1 and part.blocks[1].breaks < 2
