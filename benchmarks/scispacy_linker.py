"""scispaCy's candidate generator over our aliases. It runs in the venv that `scispacy_setup` makes."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import nmslib
import numpy as np
from scispacy.candidate_generation import CandidateGenerator, MentionCandidate
from scispacy.linking_utils import KnowledgeBase
from sklearn.feature_extraction.text import TfidfVectorizer

# The settings of scispaCy's own index builder, which refuses to run on Python 3.11.
VECTORISER = {"analyzer": "char_wb", "ngram_range": (3, 3), "dtype": np.float32}
INDEX = {"method": "hnsw", "space": "cosinesimil_sparse", "data_type": nmslib.DataType.SPARSE_VECTOR}
BATCH_SIZE = 1024
K = 20


def build(folder: Path) -> None:
    aliases = list(KnowledgeBase(str(folder / "concepts.jsonl")).alias_to_cuis)
    vectoriser = TfidfVectorizer(min_df=10, **VECTORISER)
    vectors = vectoriser.fit_transform(aliases)
    kept = vectors.getnnz(1).nonzero()[0]
    fitted = {"grams": vectoriser.get_feature_names_out().tolist(), "idf": vectoriser.idf_.tolist()}
    (folder / "vectoriser.json").write_text(json.dumps(fitted | {"aliases": [aliases[each] for each in kept]}))
    print(f"Building scispaCy's index of {len(kept):,} aliases", flush=True)
    index = nmslib.init(**INDEX)
    index.addDataPointBatch(vectors[kept])
    index.createIndex({"M": 100, "efConstruction": 200, "post": 0})
    index.saveIndex(str(folder / "index.bin"), save_data=True)


def load(folder: Path) -> CandidateGenerator:
    fitted = json.loads((folder / "vectoriser.json").read_text())
    vectoriser = TfidfVectorizer(vocabulary=fitted["grams"], **VECTORISER)
    vectoriser.idf_ = np.array(fitted["idf"], np.float32)
    index = nmslib.init(**INDEX)
    index.loadIndex(str(folder / "index.bin"), load_data=True)
    index.setQueryTimeParams({"efSearch": 200})
    return CandidateGenerator(index, vectoriser, fitted["aliases"], KnowledgeBase(str(folder / "concepts.jsonl")))


def top_codes(generator: CandidateGenerator, texts: list[str]) -> list[str | None]:
    return [max(found, key=_similarity).concept_id if found else None for found in _candidates(generator, texts)]


def _candidates(generator: CandidateGenerator, texts: list[str]) -> Iterator[list[MentionCandidate]]:
    for start in range(0, len(texts), BATCH_SIZE):
        yield from generator(texts[start : start + BATCH_SIZE], K)


def _similarity(candidate: MentionCandidate) -> float:
    return max(candidate.similarities)


def print_lists(folder: Path) -> None:
    """JSON in and out: texts, and the codes of each."""
    lists = (sorted(found, key=_similarity, reverse=True) for found in _candidates(load(folder), json.load(sys.stdin)))
    print(json.dumps([[each.concept_id for each in found[:K]] for found in lists]))


if __name__ == "__main__":
    {"build": build, "list": print_lists}[sys.argv[1]](Path(sys.argv[2]))
