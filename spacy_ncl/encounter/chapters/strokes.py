"""What an old stroke leaves behind (I.C.9.d), and the dominant side (I.C.6.a)."""

from ..claim import Claim
from ..tables import codes, table


def apply(claim: Claim) -> None:
    note = claim.note
    for row in table("sequelae"):
        for problem in claim.find(codes(row["codes"]), listed=True):
            if (
                problem.code[0] == "I"
                or note.hits("old_stroke", *problem.statement)
                and note.hits("stroke", *problem.statement)
            ):
                words = note.text[slice(*problem.statement)].lower()
                side = next((each for each in ("left", "right") if each in problem.words.lower()), None)
                side = side or next((each for each in ("left", "right") if each in words), "")
                is_dominant = (side == "left") == bool(note.hits("left_handed"))
                ending = {"right": "1" if is_dominant else "3", "left": "2" if is_dominant else "4", "": "9"}[side]
                claim.recode(problem, row["sequela"].replace("_", ending), "I.C.9.d.1")
    if sequelae := claim.find(codes("I69"), listed=True):
        for problem in claim.find(codes("Z86.73 I63.9 I69.30"), listed=True):
            if problem.code != "I63.9" or problem.statement == sequelae[0].statement:
                claim.merge(problem, sequelae[0], "I.C.9.d")
