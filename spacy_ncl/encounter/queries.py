"""What to ask the clinician about the codes as they stand: an unstated detail, or a contradiction."""

from .claim import Claim, Standing
from .note import ASSESSMENTS
from .tables import rows_for


def ask_clinician(claim: Claim) -> None:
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
            claim.ask(question, [problem], "I.A.19", [(denial.start, denial.end)])
            problem.marks.add("contradicted")
