"""Why a patient came, where that is no disease: examinations, screening, aftercare and the like (I.C.21.c)."""

from ..claim import Claim, Problem, Standing
from ..note import ASSESSMENTS
from ..phrases import Hit
from ..tables import codes, group, rows_for

# The routine examination for each age, up to so many days.
_EXAMS = [(8, "Z00.110"), (29, "Z00.111"), (18 * 365, "Z00.129"), (1_000_000, "Z00.00")]
# How many characters into an item of the assessment a phrase may start, and still be its name.
_ITEM_START = 25


def add_circumstances(claim: Claim) -> None:
    """Adds the codes that the table of circumstances finds."""
    note, done = claim.note, set()
    for hit in sorted(note.hits("circumstances"), key=lambda hit: hit.number):
        code, rule = hit.row["code"], hit.row["rule"]
        is_purpose = group("purpose")[code]
        key = code[:3] if is_purpose or group("one_of_a_kind")[code] else code
        if key in done or not _is_in_place(claim, hit) or not note.is_affirmed(hit):
            continue
        done.add(key)
        kin = claim.find(codes(key), listed=True)
        if hit.row["place"] == "status" and kin:
            continue
        is_assessed = not group("supplementary")[code] and hit.row["place"] != "status"
        added = claim.add_phrase(code, rule, hit, Standing.STATED if is_assessed else Standing.LISTED)
        for span in note.spans_in(hit.start, hit.end) if added and is_assessed else ():
            misread = claim.problems.get(span.code)
            if added and misread and span.end <= hit.end and code[0] == "Z" and len(set(misread.evidence)) <= 2:
                claim.merge(misread, added, rule)
        for other in kin if is_purpose else ():
            claim.merge(other, added or other, rule)


def apply(claim: Claim) -> None:
    _code_aftercare(claim)
    first = min(claim, key=lambda each: each.position, default=None)
    for exam in claim.find(codes("Z00.0")):
        for gynecological in claim.find(codes("Z01.41")):
            claim.merge(exam, gynecological, "I.C.21.c.12")
    for problem in claim.find(group("purpose")):
        problem.leads |= problem is first or group("cancer_treatment")[problem.code]
        problem.leads |= any(claim.note.is_reason(start) for start, _ in problem.evidence)
        if group("routine_exam")[problem.code] and problem.leads:
            _code_routine_exam(claim, problem)
        elif group("routine_exam")[problem.code] and "phrase" not in problem.marks:
            claim.drop(problem, "The visit was not for a routine examination.", "I.C.21.c.12")
    if claim.find(codes("Z01.81")):
        _add_reason_for_surgery(claim)


def _is_in_place(claim: Claim, hit: Hit) -> bool:
    note, place = claim.note, hit.row["place"]
    sentence = note.sentences[hit.sentence]
    if hit.row["beside"] and not any(note.is_reason(each.start) for each in note.hits(hit.row["beside"])):
        return False
    if place == "procedure":
        return sentence.section == "procedure" and note.kind == "operative"
    if place in ("note", "status"):
        return place == "note" or not note.is_report
    is_stated = sentence.section in ASSESSMENTS and hit.start - sentence.start < _ITEM_START
    return place != "stated" and note.is_reason(hit.start) or place != "reason" and is_stated


def _code_routine_exam(claim: Claim, exam: Problem) -> None:
    """An abnormal finding is a problem that is new at this visit (IV.P)."""
    note, code = claim.note, exam.code
    if code.startswith("Z00") and note.age is not None:
        code = next(code for days, code in _EXAMS if note.age * 365 < days)
    is_new = (
        each.standing < Standing.LISTED and not codes("Z")[each.code] and not group("lasting")[each.code]
        for each in claim
        if all(span.assertion == "present" for span in each.spans)
    )
    is_abnormal = (any(is_new) or note.says("abnormal_findings")) and not code.startswith("Z00.11")
    claim.recode(exam, code[:-1] + "1" if is_abnormal else code, "IV.P")


def _add_reason_for_surgery(claim: Claim) -> None:
    note = claim.note
    reasons = (span for span in note.spans if span.link.code and span.is_affirmed and note.is_reason(span.start))
    for span in reasons:
        if not any(group(name)[span.code] for name in ("lasting", "symptom", "supplementary", "purpose")):
            claim.add_span(span, Standing.ASSESSED, rule="IV.M").position = -1, 0
            return


def _code_aftercare(claim: Claim) -> None:
    """A routine visit after an operation. The condition that was cured is not coded (I.C.21.c.7)."""
    note = claim.note
    if note.kind != "visit" or note.setting == "inpatient" or claim.find(group("instead_of_aftercare")):
        return
    cues = list(note.affirmed("after_surgery"))
    problems = sorted((each for each in claim if each.standing < Standing.LISTED), key=lambda each: each.position)
    first = problems[0] if problems else None
    named = [hit for hit in cues if first and first.statement[0] <= hit.start < first.statement[1]]
    is_open = first is None or first.standing is not Standing.STATED or group("supplementary")[first.code]
    cue = next((hit for hit in cues if hit in named or is_open and note.is_reason(hit.start)), None)
    if cue is None:
        return
    place = note.sentence_place(cue.sentence)
    beside = [each for each in problems if any(place[0] <= start < place[1] for start, _ in each.evidence)]
    treated = [*claim.find(codes("Z96.6"), listed=True), *(beside or problems[:1])]
    rows = [row for each in treated for row in rows_for("aftercare", "codes", each.code)]
    aftercare = claim.add_phrase(rows[0]["aftercare"] if rows else "Z48.89", "I.C.21.c.7", cue, Standing.ASSESSED)
    for problem in treated if aftercare else ():
        if aftercare and problem.code == "Z48.89":
            claim.merge(problem, aftercare, "I.C.21.c.7")
        elif group("supplementary")[problem.code]:
            problem.standing = Standing.ASSESSED
            claim.put_after(problem, aftercare, "I.C.21.c.7")
        elif not any(group(name)[problem.code] for name in ("malignancy", "lasting", "symptom")):
            claim.drop(problem, "It was treated by the operation that this visit follows.", "I.C.21.c.7")
