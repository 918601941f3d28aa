"""`spacy-ncl link`."""

import json
import textwrap
from enum import Enum
from typing import Annotated, Any

import typer

from ..io.terminal import format_table, printable
from ..link import NIL, PRESENT, Link
from ..linking.explain import explain as gather_evidence
from .options import (
    DEFAULT_MODEL,
    FeedbackOption,
    GpuOption,
    KOption,
    ModelOption,
    ReleaseOption,
    ReviewBelowOption,
    RulesOption,
    ThresholdOption,
    open_feedback,
    open_linker,
)

_HEADER = ["Mention", "Code", "Confidence", "Description", "Remarks"]
_NOTES_SHOWN = 8


class Format(str, Enum):
    table = "table"
    jsonl = "jsonl"


def link(
    texts: Annotated[list[str], typer.Argument(metavar="TEXT...", help="Mentions, each in quotes.")],
    output_format: Annotated[Format, typer.Option("--format", help="A table, or a JSON object a line.")] = Format.table,
    explain: Annotated[bool, typer.Option("--explain", help="Show the evidence of each stage.")] = False,
    feedback: FeedbackOption = None,
    rules: RulesOption = None,
    model: ModelOption = DEFAULT_MODEL,
    release: ReleaseOption = None,
    k: KOption = None,
    threshold: ThresholdOption = None,
    review_below: ReviewBelowOption = None,
    gpu_id: GpuOption = -1,
) -> None:
    """Link mentions to codes."""
    linker = open_linker(
        model, gpu_id=gpu_id, rules=rules, release=release, k=k, threshold=threshold, review_below=review_below
    )
    if (store := open_feedback(feedback)) is None:
        links = modelled = list(linker.link(texts))
    else:
        links, linker = list(store.link(linker, texts)), store.linker(linker)
        # The evidence is the model's, whatever a reviewer has answered.
        modelled = list(linker.link(texts))
    if output_format is Format.jsonl:
        for each, own in zip(links, modelled, strict=True):
            print(json.dumps(each.to_dict() | ({"evidence": gather_evidence(linker, own)} if explain else {})))
        return
    if explain:
        for each, own in zip(links, modelled, strict=True):
            print(
                format_table([_HEADER, _row(each)]),
                _evidence(own, gather_evidence(linker, own)),
                sep="\n\n",
                end="\n\n",
            )
    else:
        print(format_table([_HEADER, *map(_row, links)]), end="\n\n")
    print(f"Codes of {links[0].system}, release {links[0].release}.")


def _row(link: Link) -> list[str]:
    description = link.description or f"({(link.reason or '').replace('_', ' ')})"
    remarks = [link.assertion] if link.assertion and link.assertion != PRESENT else []
    remarks += ["review"] if link.needs_review else []
    remarks += [f"add {', '.join(link.additional)}"] if link.additional else []
    remarks += [f"{detail.replace('_', ' ')} not stated" for detail in link.defaulted]
    text = printable(link.text if len(link.text) <= 60 else link.text[:57] + "...")
    return [text, link.code or NIL, f"{link.confidence:.2f}", description, "; ".join(remarks)]


def _evidence(link: Link, evidence: dict[str, Any]) -> str:
    parts = [f"Normalised: {evidence['normalised']}\nRewritten:  {link.rewritten}"]
    if evidence["candidates"]:
        header = ["Candidate", "TF-IDF", "Vectors", "COM-AID loss", "Confidence", "Description", "Nearest alias"]
        parts.append(format_table([header, *map(_candidate_row, evidence["candidates"])]))
    if evidence["attention"]:
        rows = (
            [step["word"], _strongest(step["title"]), _strongest(step["ancestors"])] for step in evidence["attention"]
        )
        parts.append(format_table([["Word", "COM-AID's attention on the title", "On the ancestors"], *rows]))
    if notes := evidence["notes"]:
        lines = [f"  {note['kind'].replace('_', ' ')}: {note['text']}" for note in notes[:_NOTES_SHOWN]]
        lines += [f"  ... and {len(notes) - _NOTES_SHOWN} more, in --format jsonl"] if notes[_NOTES_SHOWN:] else []
        parts.append("\n".join([f"Notes on {link.candidates[0].code}:", *lines]))
    return textwrap.indent("\n\n".join(parts), "  ")


def _candidate_row(candidate: dict[str, Any]) -> list[str]:
    scores = (candidate[name] for name in ("tfidf", "vectors", "comaid_loss", "confidence"))
    alias = f"{candidate['nearest_alias']} [{candidate['alias_source']}]" if candidate["nearest_alias"] else "-"
    description = textwrap.shorten(candidate["description"], 60, placeholder=" ...")
    return [candidate["code"], *("-" if each is None else f"{each:.2f}" for each in scores), description, alias]


def _strongest(weights: list[list[Any]]) -> str:
    return ", ".join(f"{name} {weight:.2f}" for name, weight in sorted(weights, key=lambda pair: -pair[1])[:3])
