"""A retraining's report: one HTML page with the check, and figure 10 of the COM-AID paper."""

from collections.abc import Iterable, Sequence
from html import escape

from ...model.bundle import Bundle
from ..parts.corpus import Example
from .check import Comparison
from .movement import concept_moves, nearest_concept, word_moves
from .plot import plot_moves

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Retraining report</title>
<style>
body {{ font: 15px/1.45 system-ui, sans-serif; color: #1c2833; background: #fff; max-width: 760px; margin: auto;
  padding: 16px; }}
table {{ border-collapse: collapse; width: 100%; margin: 12px 0; font-size: 14px; }}
th, td {{ text-align: left; vertical-align: top; padding: 4px 8px; border-bottom: 1px solid #d5d8dc; }}
svg {{ width: 100%; border: 1px solid #d5d8dc; }}
text {{ paint-order: stroke; stroke: #fff; stroke-width: 3px; }}
</style>
<h1>Retraining report</h1>
<p>{headline}</p>
<p>This page shows words of the reviewed mentions. Treat it, and the model, as patient data.</p>
<h2>The check</h2>
<p>Rows that are right with the original model and with the new one.</p>
{check}
{concepts}
{words}
</html>
"""
_KEY = "A red triangle is the place before, and a green dot the place after. The axes are principal components."


def render_report(
    headline: str, comparisons: Sequence[Comparison], base: Bundle, new: Bundle, lessons: Sequence[Example]
) -> str:
    rows = (
        [each.title, *(f"{n:,}" for n in (each.rows, each.before, each.after, each.needed)), _verdict(each)]
        for each in comparisons
    )
    return _PAGE.format(
        headline=escape(headline),
        check=_table(["", "Rows", "Before", "After", "Needed", "Result"], rows),
        concepts=_concepts(base, new, lessons),
        words=_words(base, new, lessons),
    )


def _verdict(comparison: Comparison) -> str:
    return "holds" if comparison.holds else "FAILS"


def _concepts(base: Bundle, new: Bundle, lessons: Sequence[Example]) -> str:
    title, moves = "The concepts that moved most", concept_moves(base, new, lessons)
    if not moves:
        return ""
    table = _table(["Concept", "Turned by"], ([_named(base, move.label), f"{move.degrees:.0f}°"] for move in moves))
    return f"<h2>{title}</h2><p>{_KEY}</p>{plot_moves(title, moves)}{table}"


def _words(base: Bundle, new: Bundle, lessons: Sequence[Example]) -> str:
    title, moves = "The words that moved most", word_moves(base, new, lessons)
    if not moves:
        return ""
    old_neighbours = [nearest_concept(base, move.before) for move in moves]
    new_neighbours = [nearest_concept(new, move.after) for move in moves]
    rows = (
        [move.label, f"{move.degrees:.0f}°", _named(base, before.label), _named(base, after.label)]
        for move, before, after in zip(moves, old_neighbours, new_neighbours, strict=True)
    )
    plot = plot_moves(title, moves, list({each.label: each for each in new_neighbours}.values()))
    table = _table(["Word", "Turned by", "Nearest concept before", "Nearest concept after"], rows)
    return f"<h2>{title}</h2><p>{_KEY} Grey squares are the concepts now nearest to the words.</p>{plot}{table}"


def _named(bundle: Bundle, code: str) -> str:
    return f"{code} {bundle.ontology[code].description}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["".join(f"<th>{escape(cell)}</th>" for cell in header)]
    lines += ["".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"
