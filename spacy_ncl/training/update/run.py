"""One retraining: teach, check, and write the model with its report."""

import random
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...arrays import replacing
from ...errors import NclError
from ...feedback.retrained import MODEL, REPORT
from ...model.bundle import Bundle
from ..parts.check import Comparison, check_held_out, check_memory, check_plausible, check_taught
from ..parts.corpus import TrainingExample
from ..parts.teaching import Answer, missing_part, teach, teachable
from .report import render_report

_HOLD_OUT_EVERY = 5
_MIN_HELD_OUT = 10
_CARD = """\
# Model card: {system}, release {release}, retrained

This model was retrained on reviewers' answers. **It holds their wordings as text: treat it as patient data.**

The sources, terms and limits of the model that it was trained from apply. That model's figures do not.

{summary}
"""


class Outcome(NamedTuple):
    """It holds counts and no wording, so it may be printed. `reasons` say in plain words why it passed or failed."""

    passed: bool
    summary: str
    reasons: list[str]


def retrain(
    base: Bundle, answers: Sequence[Answer], folder: Path, *, seed: int, progress: Callable[[str], None]
) -> Outcome:
    """Writes the model and its report in `folder`, which must be new or empty, whether or not the check holds."""
    if missing := missing_part(base):
        raise NclError(f"This model has no '{missing}' part; retrain one that went through the whole workflow.")
    if folder.exists() and any(folder.iterdir()):
        raise NclError(f"{folder} is not empty; retrain into a new folder.")
    progress(f"Reading {len(answers):,} answers")
    taught = teachable(base, answers)
    if not taught:
        raise NclError("None of the answers has words that a model could learn from; review some more.")
    trial = _trial(base, taught, seed, progress)
    progress(f"Learning {len(taught):,} answers")
    new, lessons = teach(base, taught, seed), list(taught.values())
    progress("Checking the new model")
    comparisons = [check_taught(base, new, taught, seed), *trial, *check_plausible(base, new, taught, seed)]
    comparisons += check_memory(base, new, lessons, seed)
    outcome = _outcome(len(answers), len(taught), comparisons)
    progress("Writing the model and its report")
    report = render_report(outcome.summary.splitlines()[0], comparisons, base, new, lessons)
    _write(folder, new, _CARD.format(summary=outcome.summary.replace("\n", "\n- "), **new.meta), report)
    return outcome


def _trial(
    base: Bundle, taught: Mapping[Answer, TrainingExample], seed: int, progress: Callable[[str], None]
) -> list[Comparison]:
    """Measures the method on answers that it has not seen. The model that is kept then learns them all."""
    count = len(taught) // _HOLD_OUT_EVERY
    if count < _MIN_HELD_OUT:
        return []
    progress(f"Trial run without {count:,} of the answers")
    held_out = dict(random.Random(seed).sample(list(taught.items()), count))
    rest = {answer: lesson for answer, lesson in taught.items() if answer not in held_out}
    return [check_held_out(base, teach(base, rest, seed), held_out, seed)]


def _outcome(answers: int, taught: int, comparisons: Sequence[Comparison]) -> Outcome:
    passed = all(each.holds for each in comparisons)
    lines = [f"Trained on {taught:,} of {answers:,} answers. The check {'holds' if passed else 'fails'}."]
    for each in comparisons:
        shortfall = "" if each.holds else f"; {each.needed:,} are needed"
        lines.append(f"{each.title}: {each.before:,} of {each.rows:,} right before, {each.after:,} after{shortfall}.")
    return Outcome(passed, "\n".join(lines), [each.in_words() for each in comparisons if passed or not each.holds])


def _write(folder: Path, model: Bundle, card: str, report: str) -> None:
    """The folder is private before anything is in it, and the model comes last: if it is there, all is."""
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(0o700)
    try:
        with replacing(folder / REPORT) as scratch:
            scratch.touch(mode=0o600)
            scratch.write_text(report, encoding="utf8")
        model.write(folder / MODEL, card)
    except OSError as error:
        (folder / REPORT).unlink(missing_ok=True)
        raise NclError(f"The new model cannot be written in {folder} ({error.strerror}); nothing changed.") from None
    for path in (folder / MODEL, *(folder / MODEL).iterdir()):
        path.chmod(0o700 if path.is_dir() else 0o600)
