"""COM-AID as the paper gives it, and its variants, trained on ICD-9-CM."""

import math
import random
from dataclasses import dataclass
from time import process_time

import numpy as np
from thinc.api import fix_random_seed

from spacy_ncl.arrays import Arrays, prefixed, section
from spacy_ncl.comaid.settings import NetworkSettings
from spacy_ncl.model.bundle import Bundle
from spacy_ncl.training.parts import corpus
from spacy_ncl.training.parts.augmentation import Augmenter
from spacy_ncl.training.parts.comaid import pretrain_on, train_comaid

from .workspace import Icd9

BATCH_SIZE = 256
_VOCABULARY_SIZE = 12_000
_NO_VARIATION: dict[str, list] = {"synonyms": [], "abbreviations": []}


@dataclass(frozen=True)
class Words:
    """One pre-training of word embeddings."""

    width: int = 100
    concept_ids: bool = True
    concept_share: float = 1.0
    unlabelled_share: float = 1.0


@dataclass(frozen=True)
class Variant:
    words: Words = Words()
    # If not, the embeddings still serve for rewriting, and COM-AID starts from random ones.
    pretrained: bool = True
    beta: int = 2
    text_attention: bool = True
    structure_attention: bool = True
    # The bundled network's subwords, copy gate and training against near misses.
    additions: bool = False
    seed_offset: int = 0


def kept_concepts(workspace: Icd9, share: float) -> np.ndarray:
    """A mask of the families. A smaller share lies within a larger."""
    count = len(workspace.prepared.families)
    return np.random.default_rng(workspace.seed).permutation(count) < share * count


def pretrained_words(workspace: Icd9, words: Words) -> Arrays:
    def compute() -> Arrays:
        examples = _examples(workspace, words.concept_share)
        unlabelled = corpus.read_unlabelled(workspace.prepared_folder)
        random.Random(workspace.seed).shuffle(unlabelled)
        start = process_time()
        parts = pretrain_on(
            workspace.prepared,
            examples,
            unlabelled[: round(words.unlabelled_share * len(unlabelled))],
            width=words.width,
            epochs=workspace.pretrain_epochs,
            seed=workspace.seed,
            concept_ids=words.concept_ids,
        )
        seconds = np.array([process_time() - start])
        return parts["embeddings"] | prefixed("neighbours", parts["neighbours"]) | {"seconds": seconds}

    return workspace.once(f"words {list(vars(words).values())}", compute)


def trained(workspace: Icd9, name: str, variant: Variant) -> tuple[Bundle, np.ndarray]:
    """The model, and its count of examples with the CPU seconds of pre-training and of training."""
    words = pretrained_words(workspace, variant.words)
    bundle = workspace.prepared.replace({"neighbours": section("neighbours", words)})

    def compute() -> Arrays:
        seed, examples = workspace.seed + variant.seed_offset, _examples(workspace, variant.words.concept_share)
        fix_random_seed(seed)
        stream = Augmenter(bundle, examples, _NO_VARIATION, [], seed).stream(vary=False, sort_by_length=True)
        network = NetworkSettings(
            width=variant.words.width,
            beta=variant.beta,
            text_attention=variant.text_attention,
            structure_attention=variant.structure_attention,
            vocabulary_size=_VOCABULARY_SIZE,
            subwords=variant.additions,
            copy_gate=variant.additions,
            factored_softmax=True,
        )
        start = process_time()
        weights = train_comaid(
            bundle,
            words["words"] if variant.pretrained else None,
            stream,
            math.ceil(workspace.passes * len(examples) / BATCH_SIZE),
            network=network,
            negatives=3 * variant.additions,
            batch_size=BATCH_SIZE,
        )
        cost = np.array([len(examples), words["seconds"][0], process_time() - start])
        return prefixed("comaid", weights) | {"cost": cost}

    arrays = workspace.once(f"network {name}", compute)
    return bundle.replace({"comaid": section("comaid", arrays)}), arrays["cost"]


def _examples(workspace: Icd9, share: float) -> list[corpus.TrainingExample]:
    kept = kept_concepts(workspace, share)
    return [each for each in workspace.examples if kept[each.family]]
