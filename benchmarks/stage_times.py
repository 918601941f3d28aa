"""Where a linker spends its time."""

from collections import Counter, deque
from collections.abc import Callable
from typing import Any

from spacy_ncl.comaid.scoring import ComAidScorer
from spacy_ncl.linking.linker import Linker

STAGES = ("Rewriting", "Retrieval", "Encode-decode", "Ranking", "Coding rules and building Links")


def stage_times(linker: Linker, mentions: list[str], clock: Callable[[], float]) -> dict[str, float]:
    """Microseconds a mention in each of STAGES."""
    spent: Counter[str] = Counter()

    def timed(original: Callable[..., Any], stage: str) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = clock()
            result = original(*arguments)
            spent[stage] += clock() - start
            return result

        return call

    scorer = linker.bundle.stage(ComAidScorer)
    methods = [(linker, "parse"), (linker.generator, "propose"), (scorer, "losses"), (linker.ranker, "rank")]
    for (owner, method), stage in zip(methods, STAGES, strict=False):
        setattr(owner, method, timed(getattr(owner, method), stage))
    start = clock()
    deque(linker.link(mentions), 0)
    total = clock() - start
    for owner, method in methods:
        delattr(owner, method)
    spent["Ranking"] -= spent["Encode-decode"]
    spent[STAGES[-1]] = total - spent.total()
    return {stage: 1e6 * spent[stage] / len(mentions) for stage in STAGES}
