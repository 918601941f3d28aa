"""Pain that is documented as chronic (I.C.6.b)."""

from ..claim import Claim, Standing
from ..tables import codes, group


def apply(claim: Claim) -> None:
    if claim.find(codes("G89")):
        return
    for pain in claim.find(group("site_pain")):
        if pain.standing is Standing.STATED and "chronic" in pain.words.lower().split():
            claim.put_after(claim.derive("G89.29", "I.C.6.b.1", pain), pain, "I.C.6.b.1")
