"""What an old stroke leaves behind (I.C.9.d), and the dominant side (I.C.6.a)."""

from ..claim import Claim, Problem
from ..tables import codes, table

# The last character of a deficit's code, by its side and whether that is the dominant one.
_SIDES = {("right", True): "1", ("left", True): "2", ("right", False): "3", ("left", False): "4"}


def apply(claim: Claim) -> None:
    note = claim.note
    for row in table("sequelae") if note.hits("stroke") else ():
        for problem in claim.find(codes(row["codes"]), listed=True):
            if problem.code[0] == "I" or all(note.hits(cue, *problem.statement) for cue in ("old_stroke", "stroke")):
                claim.recode(problem, row["sequela"].replace("_", _side(claim, problem)), "I.C.9.d.1")
    for sequela in claim.find(codes("I69 !I69.30"), listed=True)[:1]:
        for problem in claim.find(codes("Z86.73 I63.9 I69.30"), listed=True):
            if problem.code != "I63.9" or problem.statement == sequela.statement:
                claim.merge(problem, sequela, "I.C.9.d")


def _side(claim: Claim, problem: Problem) -> str:
    """The right side is dominant unless the note says otherwise."""
    wordings = (problem.words.lower(), claim.note.text[slice(*claim.near(problem))].lower())
    side = next((side for wording in wordings for side in ("left", "right") if side in wording), "")
    return _SIDES.get((side, (side == "left") == bool(claim.note.hits("left_handed"))), "9")
