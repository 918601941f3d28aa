"""Links a problem again, with the details that the note gives elsewhere: its stage, its site, or its patient."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from ..link import Link
from ..mention import Mention
from ..ontology.codes import Kind, kind_of
from .claim import ANSWERED, Claim, Linking, Problem, Standing
from .note import INPATIENT
from .phrases import WORD, Hit
from .result import Place
from .sides import places_about, side_before
from .tables import codes, rows_for, words

_NO_SITE = r"unspecified (?:site|joint|body region|part of limb)|site unspecified"
_LACKS_SITE = re.compile(rf"{_NO_SITE}|, unspecified$")
_RESOLVED = re.compile(r"[, ]*\b(?:now )?resolv\w+", re.I)
# How many sentences above a pathologist's diagnosis its specimen's heading may stand.
_SPECIMEN_REACH = 6


class _Adds(Enum):
    DETAIL = auto()
    SITE = auto()
    SPECIMEN = auto()
    # The same words, for this patient or without their "history of".
    NOTHING = auto()


class _Rewording(NamedTuple):
    words: str
    evidence: list[Place]
    adds: _Adds


def link_again(claim: Claim) -> Linking:
    first = min(claim, key=lambda each: each.position, default=None)
    wanted = [(problem, each) for problem in claim for each in _rewordings(claim, problem, problem is first)]
    links = yield [Mention(each.words, claim.note.age, claim.note.sex) for _, each in wanted]
    done = set()
    for (problem, rewording), link in zip(wanted, links, strict=True):
        if link.code and problem not in done and _is_better(claim, problem.code, link.code, link, rewording.adds):
            done.add(problem)
            problem.words, problem.link = rewording.words, link
            problem.evidence += rewording.evidence
            if link.code != problem.code and rewording.adds is not _Adds.DETAIL:
                problem.confidence = link.confidence
                problem.marks.add("reworded")
            claim.recode(problem, link.code, "I.B.2")


def _rewordings(claim: Claim, problem: Problem, is_first: bool) -> Iterator[_Rewording]:
    """Wordings to try for a problem, the fullest first."""
    note, link = claim.note, problem.link
    if link is None or problem.is_reviewed or problem.standing is Standing.LISTED and problem.code[0] == "Z":
        return
    if kind_of(problem.code, claim.ontology.system) is Kind.PERSONAL_HISTORY:
        was_treated = _RESOLVED.search(note.text, *problem.statement) and (note.setting == INPATIENT or is_first)
        if was_treated or claim.is_in("past_malignancy", problem.code) and note.says("active_cancer", *problem.passage):
            yield _Rewording(_RESOLVED.sub("", problem.words), [], _Adds.NOTHING)
        return
    modifiers = _modifiers(claim, problem, link)
    wording = ", ".join([problem.words, *(hit.row["reads"] or note.text[hit.start : hit.end] for hit in modifiers)])
    evidence: list[Place] = [hit[:2] for hit in modifiers]
    if note.kind == "pathology" and problem.standing is Standing.STATED and (heading := _specimen(claim, problem)):
        organ = (each for each in WORD.findall(note.text[slice(*heading)].lower()) if each not in words("specimen"))
        yield _Rewording(f"{wording} of {' '.join(organ)}", [*evidence, heading], _Adds.SPECIMEN)
    is_bite = claim.is_in("bite", problem.code)
    if is_bite or claim.is_in("has_site", problem.code) and _LACKS_SITE.search(claim.title(problem.code)):
        for hit in _sites(claim, problem, is_first)[:1]:
            if note.text[hit.start : hit.end].lower() in problem.words.lower():
                continue
            side = side_before(note, hit)
            site = " ".join(filter(None, [side and side[1], note.text[hit.start : hit.end]]))
            place = side.start() if side else hit.start, hit.end
            yield _Rewording(f"{wording} of {site}", [*evidence, place], _Adds.SITE)
    if modifiers:
        yield _Rewording(wording, evidence, _Adds.DETAIL)
    if "sex" in link.defaulted and note.sex or not claim.fits_patient(problem.code):
        yield _Rewording(problem.words, [], _Adds.NOTHING)


def _sites(claim: Claim, problem: Problem, is_first: bool) -> list[Hit]:
    """The part of the body in its statement or in the complaint, or the one part that stands near its mentions."""
    note = claim.note
    near = [hit for place in places_about(claim, problem, titles=False) for hit in note.hits("sites", *place)]
    reason = [hit for hit in note.hits("sites") if note.is_reason(hit.start)] if is_first else []
    groups = (note.hits("sites", *claim.near(problem))[:1], reason[:1], near)
    return next((hits for hits in groups if len({hit.row["site"] for hit in hits}) == 1), [])


def _modifiers(claim: Claim, problem: Problem, link: Link) -> list[Hit]:
    note = claim.note
    found: dict[int, Hit] = {}
    for hit in note.hits("modifiers") if claim.is_icd10cm and rows_for("modifiers", "codes", problem.code) else ():
        reads, scope = hit.row["reads"], hit.row["scope"]
        is_said = not set(link.rewritten.split()).isdisjoint(hit.row["unless"].split())
        if hit.number in found or is_said or not codes(hit.row["codes"])[problem.code]:
            continue
        is_about = scope == "note" or scope == "reason" and note.is_reason(hit.start) or _is_about(claim, hit, problem)
        if is_about and (reads.startswith("without") or note.is_affirmed(hit)):
            found[hit.number] = hit
    # Rows with the same `unless` are alternatives, and the first to match wins.
    ordered = sorted(found.values(), key=lambda hit: -hit.number)
    return list({hit.row["unless"] or hit.number: hit for hit in ordered}.values())[::-1]


def _is_about(claim: Claim, hit: Hit, problem: Problem) -> bool:
    """True in the problem's own statement, and in a sentence about it that names no other condition."""
    spans = claim.note.spans_in(*claim.note.sentence_place(hit.sentence))
    own = [span for span in spans if span.code[:3] == problem.code[:3] and span.is_affirmed]
    others = [span for span in spans if span not in own]
    if any(span.start <= hit.start < span.end for span in own):
        return True
    if problem.statement[0] <= hit.start < problem.statement[1]:
        return not any(problem.spans[0].start < span.start < hit.start for span in others)
    is_alone = all(span.start <= hit.start and hit.end >= span.end for span in others)
    return is_alone and (problem.passage[0] <= hit.start < problem.passage[1] or bool(own))


def _specimen(claim: Claim, problem: Problem) -> Place | None:
    """The heading under which a pathologist gives a diagnosis, such as "Colon, sigmoid, biopsy:"."""
    note, span = claim.note, problem.spans[0]
    for sentence in reversed(note.sentences[max(span.sentence - _SPECIMEN_REACH, 0) : span.sentence + 1]):
        colon = note.text.find(":", sentence.start, min(sentence.end, span.start))
        if sentence.section == span.section and colon > 0:
            # "Right base:" names a part of the one organ that was sent.
            organs = [] if note.hits("organ", sentence.start, colon) else note.hits("organ")
            return organs[0][:2] if organs else (sentence.start, colon)
    return None


def _is_better(claim: Claim, before: str, code: str, link: Link, adds: _Adds) -> bool:
    if adds is _Adds.DETAIL:
        return code[:3] == before[:3] or code[:2] == before[:2] and link.confidence >= ANSWERED
    if adds is _Adds.SITE:
        is_kin = code[0] == before[0] or claim.is_in("injury", code) and before[0] in "TW"
        return is_kin and not re.search(_NO_SITE, claim.title(code))
    return adds is _Adds.NOTHING or link.confidence >= ANSWERED or code[0] == before[0]
