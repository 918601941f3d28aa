"""Data augmentation: an endless stream of training examples, varied as people vary them."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import accumulate
from pathlib import Path
from typing import Any

import srsly

from ...io.labelled import Labelled
from ...model.bundle import Bundle
from ...text.cues import NEGATED, SIDE_WORDS, History, mark_negated
from ...text.normalise import BREAK
from . import corpus
from .corpus import NOT_A_DIAGNOSIS, TrainingExample
from .labelling import wording_key

_OPTIONAL = frozenset(["unspecified", "nos", "of", "the"])
_SMALL_WORDS = _OPTIONAL | {BREAK, "in", "on", "at", "to", "due", "and", "or", "by", "for", "disease", "disorder"}
_NEVER_SHORTENED = ("hyper", "hypo", "non", "with", *SIDE_WORDS)
_SIDES = [["right"], ["left"], ["right"], ["left"], ["bilateral"], ["right", "sided"], ["left", "sided"]]
_HISTORY_CUES = {
    History.PERSONAL: ["history of", "history of", "history", "personal history of", "prior", "status post"],
    History.FAMILY: ["family history of", "family history"],
}
_SURE_SOURCES = ("title", "inclusion", "lexicon", "labelled")
_DRAW = 1024
_LETTERS = "abcdefghijklmnopqrstuvwxyz"


class Augmenter:
    """`lists` holds the synonyms, abbreviations and filler, and `sentences` are of real notes."""

    def __init__(
        self,
        bundle: Bundle,
        examples: list[TrainingExample],
        lists: Mapping[str, Any],
        sentences: list[list[str]],
        seed: int,
    ) -> None:
        self.examples = examples
        self._rng = random.Random(seed)
        self._ontology, self._families = bundle.ontology, bundle.families
        self._rules = bundle.rules
        self._lists = lists
        self._synonyms = _by_phrase((a, b) for group in self._lists["synonyms"] for a in group for b in group if a != b)
        self._abbreviations = _by_phrase(map(tuple, self._lists["abbreviations"]))
        self._causes = [each.words for each in self.examples if each.source == "lexicon" and len(each.words) < 5]
        everyday = (each.words for each in self.examples if each.source == "lexicon")
        self._treatments = [words for words in everyday if words[0] == "on" or words[:2] == ["status", "post"]]
        self._sentences = sentences
        self._owners = {wording_key(each.words): each.family for each in self.examples}
        normalise = bundle.vocabulary.normalise
        self._extensions = [[normalise(each.title) for each in group] for group in self._ontology._extension_sets]
        by_category: dict[str, set[str]] = defaultdict(set)
        for code, title in zip(self._ontology._codes, self._ontology._titles, strict=True):
            by_category[code.split(".")[0]].update(normalise(title))
        for words in by_category.values():
            words -= _SMALL_WORDS
        # By family, the words that tell its category's codes apart. Adding one at random could change the code.
        self._distinguishing = [by_category[self._ontology._codes[row].split(".")[0]] for row in self._families.rows]

    def stream(self, *, vary: bool = True, sort_by_length: bool = False) -> Iterator[tuple[list[str], int]]:
        """Words and their family. Sorted, a batch has little padding."""
        weights = list(accumulate(example.weight for example in self.examples))
        while True:
            drawn = []
            for example in self._rng.choices(self.examples, cum_weights=weights, k=_DRAW):
                words, family = self.vary(example) if vary else example[:2]
                drawn.append((words, family) if words.count(BREAK) < len(words) else example[:2])
            yield from sorted(drawn, key=lambda pair: len(pair[0])) if sort_by_length else drawn

    def sample_for_ranker(self, count: int) -> list[Labelled]:
        """Dev labels are often vaguer than their text. These have sure labels, and teach that details count."""
        sure = [example for example in self.examples if example.source in _SURE_SOURCES]
        varied = map(self.vary, self._rng.choices(sure, [example.weight**0.5 for example in sure], k=count))
        return [Labelled(self._add_second(words), tuple(self._families.codes(family)), 0) for words, family in varied]

    def _add_second(self, words: list[str]) -> str:
        """Of two conditions, the first is coded. Only the ranker can see which is first."""
        if self._causes and len(words) < 5 and self._rng.random() < 0.12:
            words = [*words, self._rng.choice([BREAK, BREAK, "and", "with"]), *self._rng.choice(self._causes)]
        return " ".join(words)

    def vary(self, example: TrainingExample) -> tuple[list[str], int]:
        chance, choice = self._rng.random, self._rng.choice
        words, family = example.words, example.family
        if family == NOT_A_DIAGNOSIS:
            if chance() < 0.15:
                return ["".join(self._rng.choices(_LETTERS, k=self._rng.randint(3, 9)))], family
            return ([*words, choice(["5", "10", "20", "100", "500"]), "mg"] if chance() < 0.2 else words), family
        reworded = self._reword(words)
        # Rewording can arrive at another code's wording, as dropping "without ..." can.
        if self._owners.get(wording_key(reworded), family) == family:
            words = reworded
        words = self._add_filler(self._add_details(words, family), family, example.source == "lexicon")
        if example.source == "lexicon" and chance() < 0.06 and {"history", "status"}.isdisjoint(example.words):
            history = History.FAMILY if chance() < 0.2 else History.PERSONAL
            code = self._rules.after_history(self._ontology._codes[self._families.rows[family]], history)
            found = self._families.find(code)
            return choice(_HISTORY_CUES[history]).split() + words, family if found is None else found
        return words, family

    def _reword(self, words: list[str]) -> list[str]:
        chance = self._rng.random
        if chance() < 0.5:
            words = [word for word in words if word not in _OPTIONAL] or words
        if words[0] == "other" and chance() < 0.3:
            words = [*(word for word in words[1:] if word != "specified"), BREAK, "nec"]
        if "without" in words[1:] and chance() < 0.3:
            words = [token for token in mark_negated(words) if token[0] != NEGATED and token != "without"] or words
        if chance() < 0.35:
            words = self._substitute(words, self._synonyms)
        if chance() < 0.12:
            words = self._substitute(words, self._abbreviations)
        if chance() < 0.15:
            words = self._misspell(words)
        if len(words) > 1 and "without" not in words and chance() < 0.15:
            cut = self._rng.randrange(1, len(words))
            words = [*words[cut:], BREAK, *words[:cut]]
        return words

    def _add_filler(self, words: list[str], family: int, is_everyday: bool) -> list[str]:
        """Words that notes put round a diagnosis. Everyday wordings also get a cause, or a scrap of a real note."""
        chance, choice, lists = self._rng.random, self._rng.choice, self._lists
        before = choice(lists["before"]).split() if lists["before"] and chance() < 0.10 else []
        after = choice(lists["after"]).split() if lists["after"] and chance() < 0.08 else []
        if is_everyday and self._causes and lists["cause"] and chance() < 0.10:
            after = [*choice(lists["cause"]).split(), *choice(self._causes)]
        elif is_everyday and self._treatments and chance() < 0.05:
            after = choice(self._treatments)
        elif is_everyday and self._sentences and chance() < 0.06:
            sentence = choice(self._sentences)
            start = self._rng.randrange(len(sentence) + 1)
            after = sentence[start : start + self._rng.randint(1, 4)]
        before, after = (each if self._distinguishing[family].isdisjoint(each) else [] for each in (before, after))
        return [*before, *words, BREAK, *after] if after else before + words

    def _add_details(self, words: list[str], family: int) -> list[str]:
        chance, choice = self._rng.random, self._rng.choice
        if SIDE_WORDS.keys().isdisjoint(words) and chance() < (0.35 if self._families.sided[family] else 0.04):
            words = choice(_SIDES) + words if chance() < 0.6 else [*words, BREAK, *choice(_SIDES)]
        extensions = self._extensions[self._ontology._extension_set[self._families.rows[family]]]
        if extensions and chance() < 0.25 and "encounter" not in words:
            words = [*words, BREAK, *choice(extensions)]
        return words

    def _substitute(self, words: list[str], table: dict[str, list[tuple[list[str], list[str]]]]) -> list[str]:
        options = [
            (start, len(phrase), replacements)
            for start, word in enumerate(words)
            for phrase, replacements in table.get(word, ())
            if words[start : start + len(phrase)] == phrase
        ]
        if not options:
            return words
        start, length, replacements = self._rng.choice(options)
        return [*words[:start], *self._rng.choice(replacements).split(), *words[start + length :]]

    def _misspell(self, words: list[str]) -> list[str]:
        """A typing error, a clipped word, or one with its vowels left out."""
        position = self._rng.randrange(len(words))
        word = words[position]
        if len(word) < 6 or word.startswith(_NEVER_SHORTENED):
            return words
        cut = self._rng.randrange(3, len(word) - 1)
        changed = self._rng.choice(
            [
                word[: cut + 1],
                word[: cut + 1],
                word[:cut] + "".join(letter for letter in word[cut:] if letter not in "aeiou"),
                word[:1] + "".join(letter for letter in word[1:] if letter not in "aeiou"),
                word[:cut] + word[cut + 1 :],
                word[:cut] + self._rng.choice(_LETTERS) + word[cut + 1 :],
                word[:cut] + word[cut + 1] + word[cut] + word[cut + 2 :],
            ]
        )
        return [*words[:position], changed, *words[position + 1 :]]


class PreparedAugmenter(Augmenter):
    """Varies the examples of a prepared folder, or those given."""

    def __init__(
        self, prepared: Path, bundle: Bundle, seed: int, examples: list[TrainingExample] | None = None
    ) -> None:
        lists, examples = srsly.read_json(prepared / corpus.VARIATION), examples or corpus.read_examples(prepared)
        super().__init__(bundle, examples, lists, corpus.read_unlabelled(prepared), seed)


def _by_phrase(pairs: Iterator[tuple[str, ...]]) -> dict[str, list[tuple[list[str], list[str]]]]:
    """Each phrase with its replacements, under its first word."""
    replacements = defaultdict(list)
    for phrase, replacement in pairs:
        replacements[phrase].append(replacement)
    table = defaultdict(list)
    for phrase, options in replacements.items():
        if phrase:
            table[phrase.split()[0]].append((phrase.split(), options))
    return dict(table)
