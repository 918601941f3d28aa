"""The before-and-after check that a retrained model must pass."""

import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...link import Candidate
from ...linking.linker import Linker, Settings
from ...model.bundle import Bundle
from .corpus import NOT_A_DIAGNOSIS, TrainingExample
from .rehearsal import is_reserved, make_augmenter, replay_weights, uncontradicted
from .teaching import Answer, family_of

# A text with the family that it should be linked to.
Probe = tuple[str, int]

_MAX_PROBES = 2000
_MIN_SHARE_LEARNED = 0.7
_PLAUSIBLE_CONFIDENCE = 0.5
_MIN_PLAUSIBLE_ROWS = 20
_MIN_SHARE_PLAUSIBLE = 1 / 3
_MAX_DROP_OVERALL = 0.01
_MAX_DROP_NEARBY = 0.02
_MAX_DROP_IN_ABSTENTIONS = 0.03


class Check(NamedTuple):
    """`finding` and `failure` are for a reviewer: the counts in a sentence, and what it means if they fall short."""

    title: str
    finding: str
    failure: str


_TAUGHT = Check(
    "Answers that it was taught",
    "It agrees with {after} of the {rows} answers that it was taught; the original model agrees with {before}.",
    "It learned too few of the answers. Look for like wordings that were given different codes.",
)
_HELD_OUT = Check(
    "Answers kept from a trial run",
    "Of {rows} answers that were hidden from it in a trial, it got {after} right; the original model gets {before}.",
    "It does worse on wordings that it has not been taught. Look for answers that contradict each other.",
)
_PLAUSIBLE = Check(
    "Fair guesses that stay in a candidate's category",
    "Of {rows} wordings for which the original model had a fair guess, {after} stay in the category of a candidate.",
    "Most answers are unrelated to their wordings. Look for an imported column of codes that slipped by a row.",
)
_OVERALL = Check(
    "Known wordings in general",
    "Of {rows} ordinary wordings, it gets {after} right; the original model gets {before}.",
    "It forgot too much of what it knew. Look for answers that give everyday words an unusual code.",
)
_NEARBY = Check(
    "Known wordings near the answers",
    "Of {rows} wordings that resemble the answered ones, it gets {after} right; the original model gets {before}.",
    "The answers spoiled wordings that resemble them. Look for answers that say more than their wording does.",
)
_ABSTENTIONS = Check(
    "Text that must get no code",
    "Of {rows} texts that are no diagnosis, it leaves {after} without a code; the original model leaves {before}.",
    "It gives codes to text that is no diagnosis. Look for drugs, names or filler that were answered with a code.",
)


class Comparison(NamedTuple):
    """How many rows of one kind are right before and after, and how many have to be."""

    check: Check
    rows: int
    before: int
    after: int
    needed: int

    @property
    def title(self) -> str:
        return self.check.title

    @property
    def holds(self) -> bool:
        return self.after >= self.needed

    def in_words(self) -> str:
        finding = self.check.finding.format(rows=f"{self.rows:,}", before=f"{self.before:,}", after=f"{self.after:,}")
        return finding if self.holds else f"{self.check.failure} {finding} At least {self.needed:,} are needed."


def check_taught(base: Bundle, new: Bundle, taught: Mapping[Answer, TrainingExample], seed: int) -> Comparison:
    probes = _probes_of(taught, seed)
    before, after = (int(_correct(each, probes).sum()) for each in (base, new))
    needed = max(_allowing_drop(before, _MAX_DROP_OVERALL, len(probes)), round(_MIN_SHARE_LEARNED * len(probes)))
    return Comparison(_TAUGHT, len(probes), before, after, needed)


def check_held_out(base: Bundle, trial: Bundle, held_out: Mapping[Answer, TrainingExample], seed: int) -> Comparison:
    """The rows are few, so a fall counts only beyond two standard errors of the rows that changed."""
    probes = _probes_of(held_out, seed)
    before, after = _correct(base, probes), _correct(trial, probes)
    needed = max(0, int(before.sum()) - int(2 * (before != after).sum() ** 0.5))
    return Comparison(_HELD_OUT, len(probes), int(before.sum()), int(after.sum()), needed)


def check_plausible(base: Bundle, new: Bundle, taught: Mapping[Answer, TrainingExample], seed: int) -> list[Comparison]:
    """A model learns nonsense as readily as sense. But real corrections seldom leave a fair guess's categories."""
    texts = [text for text, family in _probes_of(taught, seed) if family != NOT_A_DIAGNOSIS]
    pairs = zip(base.stage(_linker).link(texts), new.stage(_linker).link(texts), strict=True)
    stayed = [
        not _categories(after.candidates[:1]).isdisjoint(_categories(before.candidates))
        for before, after in pairs
        if before.confidence >= _PLAUSIBLE_CONFIDENCE
    ]
    rows = len(stayed)
    comparison = Comparison(_PLAUSIBLE, rows, rows, sum(stayed), int(_MIN_SHARE_PLAUSIBLE * rows))
    return [comparison] if rows >= _MIN_PLAUSIBLE_ROWS else []


def check_memory(base: Bundle, new: Bundle, lessons: Sequence[TrainingExample], seed: int) -> list[Comparison]:
    """On wordings that were not rehearsed. They are reworded, since the index would find an alias whatever was lost."""
    rng, known = random.Random(seed), uncontradicted(base, lessons)
    reserved, augmenter = list(filter(is_reserved, known)), make_augmenter(base, known, seed)
    is_coded = np.array([example.family != NOT_A_DIAGNOSIS for example in reserved], bool)
    weights = np.array([example.weight for example in reserved])

    def reworded(example: TrainingExample) -> Probe:
        words, family = example.words, example.family
        if family == NOT_A_DIAGNOSIS:
            # Alone, it would be answered from the list of non-diagnoses.
            return " ".join([*words, rng.choice(["today", "noted", "daily"])]), family
        for _ in range(10):
            words, family = augmenter.vary(example)
            if set(words) != set(example.words):
                break
        return " ".join(words), family

    kinds = [
        (_OVERALL, weights * is_coded, _MAX_DROP_OVERALL),
        (_NEARBY, replay_weights(base, reserved, lessons) * is_coded, _MAX_DROP_NEARBY),
        (_ABSTENTIONS, weights * ~is_coded, _MAX_DROP_IN_ABSTENTIONS),
    ]
    comparisons = []
    for check, sampling_weights, max_drop in kinds:
        if sampling_weights.any():
            count = min(_MAX_PROBES, int(np.count_nonzero(sampling_weights)))
            probes = list(map(reworded, rng.choices(reserved, sampling_weights.tolist(), k=count)))
            before, after = (int(_correct(each, probes).sum()) for each in (base, new))
            comparisons.append(Comparison(check, count, before, after, _allowing_drop(before, max_drop, count)))
    return comparisons


def _allowing_drop(right: int, share: float, rows: int) -> int:
    """One row may always go, as two answers can contradict each other."""
    return right - max(1, int(share * rows))


def _probes_of(answers: Mapping[Answer, TrainingExample], seed: int) -> list[Probe]:
    probes = [(text, lesson.family) for (text, _), lesson in answers.items()]
    return random.Random(seed).sample(probes, min(len(probes), _MAX_PROBES))


def _correct(bundle: Bundle, probes: Sequence[Probe]) -> np.ndarray:
    """An abstention is right only on what is no diagnosis. Side and extension come from rules, and are not judged."""
    links = bundle.stage(_linker).link(text for text, _ in probes)
    return np.array([family_of(bundle, link.code) for link in links]) == [family for _, family in probes]


def _categories(candidates: Sequence[Candidate]) -> set[str]:
    return {candidate.code.split(".")[0] for candidate in candidates}


def _linker(bundle: Bundle) -> Linker:
    return Linker(bundle, Settings(cache_size=0))
