"""Coded notes as one HTML page that needs no other file, and no script."""

from collections.abc import Iterable
from html import escape
from typing import Any, TextIO

from spacy import displacy

from ...model.bundle import Bundle
from .coded import CodedNote, NoteMention
from .report_style import STYLE
from .summary import Entry, Summary, summarise

_ASSERTIONS = ("present", "historical", "family", "uncertain", "hypothetical", "negated")
_SET_APART = ("negated", "uncertain", "hypothetical", "family")
_SYSTEM_NAMES = {"icd10cm": "ICD-10-CM", "icd9cm": "ICD-9-CM"}
_FLAG_NAMES = {"excludes1": "Excludes1", "code_first": "Code first", "combination": "Combination"}
_MENTION = '<mark class="{assertion}" title="{title}"><span>{text}</span> <b>{label}</b></mark>'
_REVIEW = '<span class="review">review</span>'
_OPENING = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Coded notes</title>
<style>{style}</style>
</head>
<body>
<header>
<h1>Coded notes</h1>
<p>{system}, release {release}. Coded automatically by spacy-ncl: check before use.</p>
<p class="legend">{legend}</p>
</header>
"""


def write_report(notes: Iterable[CodedNote], stream: TextIO, bundle: Bundle) -> None:
    system = _SYSTEM_NAMES.get(bundle.ontology.system, bundle.ontology.system)
    legend = " ".join(f'<mark class="{name}"><span>{name}</span></mark>' for name in (*_ASSERTIONS, "uncoded"))
    stream.write(
        _OPENING.format(style=STYLE, system=escape(system), release=escape(bundle.ontology.release), legend=legend)
    )
    stream.writelines(_article(coded, summarise(coded, bundle)) for coded in notes)
    stream.write("</body>\n</html>\n")


def _article(coded: CodedNote, summary: Summary) -> str:
    note = coded.note
    patient = f" <small>Patient {escape(note.patient_id)}</small>" if note.patient_id else ""
    codes = "".join(_section(name, entries) for name, entries in summary.sections.items() if entries)
    return (
        f"<article>\n<h2>{escape(note.id)}{patient}</h2>\n"
        f'<div class="text">{_marked_text(coded)}{_flags(summary)}</div>\n'
        f"<aside>{codes or '<p>No codes for this patient.</p>'}{_set_apart(coded)}</aside>\n</article>\n"
    )


def _marked_text(coded: CodedNote) -> str:
    parsed = {"text": coded.note.text, "ents": list(map(_entity, coded.mentions))}
    markup = displacy.render(parsed, style="ent", manual=True, jupyter=False, options={"template": _MENTION})
    return markup.replace("\r<br>", "<br>")


def _entity(mention: NoteMention) -> dict[str, Any]:
    """displaCy escapes the text, but neither labels nor parameters."""
    link = mention.link
    label = f"{escape(link.code)} <i>{link.confidence:.0%}</i>" if link.code else "no code"
    style = mention.assertion if link.code or mention.assertion == "negated" else "uncoded"
    title = f"{link.description or 'No code'} ({mention.assertion})"
    parameters = {"assertion": style, "title": escape(title)}
    return {"start": mention.start, "end": mention.end, "label": label, "params": parameters}


def _section(name: str, entries: list[Entry]) -> str:
    rows = (
        _row(each.code, f"{escape(each.description)} {_REVIEW * each.needs_review}", f"{each.confidence:.0%}")
        for each in entries
    )
    return f"<h3>{name.capitalize()}</h3><table>{''.join(rows)}</table>"


def _set_apart(coded: CodedNote) -> str:
    rows = dict.fromkeys(
        _row(mention.link.code, escape(mention.text), assertion)
        for assertion in _SET_APART
        for mention in coded.mentions
        if mention.assertion == assertion and mention.link.code
    )
    table = f"<table>{''.join(rows)}</table>"
    return f'<section class="apart"><h3>Not affirmed for the patient</h3>{table}</section>' if rows else ""


def _row(code: str, description: str, remark: str) -> str:
    return f"<tr><th>{escape(code)}</th><td>{description}</td><td>{remark}</td></tr>"


def _flags(summary: Summary) -> str:
    items = "".join(f"<li><b>{_FLAG_NAMES[flag.kind]}</b> {escape(flag.message)}</li>" for flag in summary.flags)
    return f'<ul class="flags">{items}</ul>' if items else ""
