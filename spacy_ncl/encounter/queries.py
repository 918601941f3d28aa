"""What to ask the clinician about the codes as they stand: an unstated detail, or a contradiction."""

from bisect import bisect_left

from .claim import Claim, Standing
from .note import ASSESSMENTS
from .tables import rows_for


def ask_clinician(claim: Claim) -> None:
    _ask_about_uncoded(claim)
    denials = {
        span.link.code: span
        for span in claim.note.spans
        if span.assertion == "negated" and span.section in {*ASSESSMENTS, "past_medical_history"}
    }
    for problem in claim:
        if problem.standing is Standing.LISTED:
            continue
        for row in rows_for("queries", "codes", problem.code) if claim.is_icd10cm else ():
            claim.ask(row["question"], [problem], "I.B.2")
        # Symptoms come and go, and a condition may be on one side and not the other.
        denial = denials.get(problem.code)
        if denial is not None and not claim.is_in("symptom", problem.code) and not denial.link.defaulted:
            question = f'The note both gives and denies "{denial.words}". Which is right?'
            claim.ask_which(question, [problem], "I.A.19", [(denial.start, denial.end)])


def _ask_about_uncoded(claim: Claim) -> None:
    """A diagnosis that got no code must not vanish from the coder's sight."""
    note = claim.note
    uncoded = [place for place in claim.unlinked if not note.spans_in(*place)]
    uncoded += [
        (span.start, span.end)
        for span in note.spans
        if not span.link.code and span.assertion == "present" and span.section in ASSESSMENTS
    ]
    evidence = sorted(place for problem in claim for place in problem.evidence)
    for start, end in sorted(uncoded):
        if bisect_left(evidence, (start,)) == bisect_left(evidence, (end,)):
            words = " ".join(note.text[start:end].split())
            claim.ask(
                f'No code was found for "{words}". Is it a diagnosis, and if so which?', [], "I.B.1", [(start, end)]
            )
