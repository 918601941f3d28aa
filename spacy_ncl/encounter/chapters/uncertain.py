"""Suspected conditions that take another code than confirmed ones do, such as abuse (I.C.19.f)."""

from ..claim import ONLY_CONFIRMED, Claim
from ..note import ASSESSMENTS
from ..tables import fill


def apply(claim: Claim) -> None:
    for problem in claim:
        if not problem.spans or problem.spans[0].assertion != "uncertain":
            continue
        row = claim.if_uncertain(problem.code)
        if row is None or any(span.assertion == "present" and span.section in ASSESSMENTS for span in problem.spans):
            continue
        if row["instead"]:
            claim.recode(problem, fill(row["instead"], problem.code, ""), row["rule"])
        else:
            claim.drop(problem, ONLY_CONFIRMED, row["rule"])
