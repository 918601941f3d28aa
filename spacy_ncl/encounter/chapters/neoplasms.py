"""Primary and secondary malignancies, and their history (I.C.2)."""

import re

from ...text.cues import History
from ..claim import Claim, Problem, Standing
from ..note import Note
from ..phrases import Hit
from ..tables import codes, group
from ..titles import details_of

_REACH, _MOST_CANCERS = 70, 10
_LEADS_TO_SITE = re.compile(r"\b(?:to|in|involving)\b", re.I)
_RECEPTORS = {"er": ("Z17.0", "Z17.1"), "pr": ("Z17.21", "Z17.22"), "her": ("Z17.31", "Z17.32")}
_RECEPTOR = re.compile(
    r"\b(er|pr|her(?=[\s-]?2))(?:[\s-]?2(?:[\s/-]*neu)?|\s*/\s*(pr))?[\s-]*(?:(pos(?:itive)?\b|\+)|neg(?:ative)?\b)",
    re.I,
)


def apply(claim: Claim) -> None:
    cancers = claim.find(group("malignancy"))
    if not cancers:
        return
    for problem in claim.find(group("primary_malignancy")):
        _make_history_if_gone(claim, problem)
    _add_metastases(claim, cancers)
    _keep_one_primary_for_a_site(claim)
    for problem in claim.find(codes("C50 D05"))[:1]:
        _add_receptors(claim, problem)
    if claim.note.kind == "pathology":
        cancers[0].leads = True
    for anemia in claim.find(codes("D63.0")):
        claim.put_after(anemia, cancers[0], "I.C.2.c.1")


def _make_history_if_gone(claim: Claim, cancer: Problem) -> None:
    note = claim.note
    gone = note.hits("cancer_gone", *cancer.passage)
    if gone and note.kind == "visit" and not note.says("active_cancer", *cancer.passage):
        history = claim.bundle.rules.after_history(cancer.code, History.PERSONAL)
        claim.recode(cancer, history, "I.C.2.m").evidence.append(gone[0][:2])


def _sites_of_spread(note: Note, cue: Hit) -> list[Hit]:
    """As in "metastatic to bone and liver" and "liver metastases", but not "metastatic breast cancer"."""
    start, end = note.sentence_place(cue.sentence)
    lead = _LEADS_TO_SITE.search(note.text, cue.start, min(end, cue.end + _REACH))
    sites = note.hits("sites", lead.end(), min(end, lead.end() + _REACH)) if lead else []
    if not sites and note.text[cue.start : cue.end].lower() != "metastatic":
        sites = note.hits("sites", max(start, cue.start - 20), cue.start)[-1:]
    return [site for site in sites if site.row["metastasis"]]


def _add_metastases(claim: Claim, cancers: list[Problem]) -> None:
    note = claim.note
    stated = [cue for each in cancers[:_MOST_CANCERS] for cue in note.affirmed("metastasis", *each.statement)]
    for cue in note.affirmed("metastasis"):
        for site in _sites_of_spread(note, cue) if stated or note.is_telling(cue.start) else ():
            code = site.row["metastasis"]
            # The site may be coded already, with its side or its group of nodes.
            if not claim.find(codes(code[:3] if code[:3] == "C77" else code[:5] if code[-1] == "0" else code)):
                claim.derive(code, "I.C.2.b", cancers[0], [site[:2], cue[:2]])
    if stated and not claim.find(group("secondary_malignancy")):
        claim.derive("C79.9", "I.C.2.b", cancers[0], [stated[0][:2]])
    secondary = claim.find(group("secondary_malignancy"))
    for problem in secondary:
        if problem.code in ("C79.9", "C80.0") and len(secondary) > 1:
            claim.drop(problem, "The sites of the metastases are coded.", "I.C.2.j")
    if secondary and not claim.find(group("primary_malignancy")) and not claim.find(codes("Z85"), listed=True):
        claim.ask("Where is the primary malignancy, and is it still present?", secondary[:1], "I.C.2.b")


def _keep_one_primary_for_a_site(claim: Claim) -> None:
    primaries = claim.find(group("primary_malignancy"))
    fullest: dict[str, Problem] = {}
    titles = {each: claim.title(each.code) for each in primaries}
    for problem in sorted(primaries, key=lambda each: ("nspecified" in titles[each], -len(details_of(titles[each])))):
        kept = fullest.setdefault(problem.code[:3], problem)
        if "nspecified" in claim.title(problem.code):
            claim.merge(problem, kept, "I.B.2")
    for problem in primaries:
        if problem.code == "C80.1" and len(primaries) > 1:
            claim.drop(problem, "Another code gives the site of the malignancy.", "I.C.2.k")


def _add_receptors(claim: Claim, cancer: Problem) -> None:
    for match in _RECEPTOR.finditer(claim.note.text):
        if claim.note.section_at(match.start()) != "family_history":
            for name in filter(None, match.group(1, 2)):
                added = claim.derive(_RECEPTORS[name.lower()][not match[3]], "I.B.7", cancer, [match.span()])
                if added:
                    added.standing = Standing.LISTED
