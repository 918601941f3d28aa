"""One measurement, printed as JSON. `run.py` calls it, in either system's venv.

Memory is the peak of the whole process, from Linux's /proc.
"""

import json
import random
import re
import statistics
import sys
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate, islice
from pathlib import Path
from time import monotonic, perf_counter
from typing import Any

import spacy

# The mentions of a first pass.
MENTIONS = 1400
# Those of a warm pass, and of those, the ones that are linked one at a time.
WARM_MENTIONS, SINGLE_MENTIONS = 2000, 500
ROWS = 1_000_000
# The rows with repeats follow Zipf's law, with exponent 1, over this many wordings.
WORDINGS = 50_000
BEFORE = ["", "acute", "chronic", "mild", "severe", "recurrent", "left", "right", "hx of", "possible", "known", "new"]
AFTER = ["", "stable", "improving", "worse", "on meds", "resolved", "flare", "since 2020", "per pt", "f/u", "nos"]


def peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


def seconds(work: Callable[..., Any], *arguments: Any) -> float:
    start = perf_counter()
    work(*arguments)
    return perf_counter() - start


def ncl(**config: Any) -> Any:
    return spacy.blank("en").add_pipe("ncl_linker", config=config)


def wordings(mentions: list[str]) -> Iterator[str]:
    """The mentions, and then without end distinct variants of them."""
    yield from mentions
    for number in range(sys.maxsize):
        rest, mention = divmod(number, len(mentions))
        # Offset by the mention, so that every stretch of the stream has the same mix of words.
        rest, before = rest // len(BEFORE), BEFORE[(rest + mention) % len(BEFORE)]
        rest, after = rest // len(AFTER), AFTER[(rest + mention) % len(AFTER)]
        yield f"{before} {mentions[mention]}, {after}" + "." * rest


def load(system: str, folder: Path, **config: Any) -> Callable[[list[str]], list[str | None]]:
    """A function from texts to the code of each, which has linked one."""
    if system == "scispacy":
        from . import scispacy_linker

        link = partial(scispacy_linker.top_codes, scispacy_linker.load(folder))
    else:
        linker = ncl(**config)

        def link(texts: list[str]) -> list[str | None]:
            return [each.code for each in linker.link(texts)]

    link(["ckd 5"])
    return link


def first_pass(system: str, folder: Path, mentions: list[str]) -> dict[str, float]:
    """All that a user's script does: load with the defaults, and link each mention once."""
    link = load(system, folder)
    # This clock is the same in every process, so the caller can tell how long the start took.
    loaded_at = monotonic()
    return {"loaded_at": loaded_at, "per_second": len(mentions) / seconds(link, mentions)}


def warm(system: str, folder: Path, inputs: dict) -> dict[str, float]:
    link, mentions = load(system, folder, cache_size=0), inputs["mentions"][:WARM_MENTIONS]
    link(mentions)
    result = {"per_second": len(mentions) / seconds(link, mentions)}
    latencies = [1000 * seconds(link, [text]) for text in mentions[:SINGLE_MENTIONS]]
    result |= {"median_ms": statistics.median(latencies), "p99_ms": statistics.quantiles(latencies, n=100)[-1]}
    return result


def accuracy(system: str, folder: Path, inputs: dict) -> dict[str, dict]:
    link, result = load(system, folder, threshold=0), {}
    for name, rows in inputs["test"].items():
        codes = link([text for text, *_ in rows])
        result[name] = statistics.mean(code in row[1] for code, row in zip(codes, rows, strict=True))
    return {"accuracy": result}


def stages(mentions: list[str]) -> dict[str, Any]:
    from .stage_times import stage_times

    linker, mentions = ncl(cache_size=0)._slot.linker, mentions[:WARM_MENTIONS]
    share = statistics.mean(any(each.loss is not None for each in link.candidates) for link in linker.link(mentions))
    return {"microseconds": stage_times(linker, mentions, perf_counter), "comaid_share": share}


def repeats(mentions: list[str]) -> dict[str, float]:
    pool = list(islice(wordings(mentions), WORDINGS))
    rows = random.Random(0).choices(pool, cum_weights=list(accumulate(1 / n for n in range(1, WORDINGS + 1))), k=ROWS)
    linker = ncl()._slot.linker
    parse, missed = linker.parse, [0]

    def count(*arguments: Any) -> Any:
        missed[0] += 1
        return parse(*arguments)

    linker.parse = count
    per_second = ROWS / seconds(deque, linker.link(rows), 0)
    return {"per_second": per_second, "distinct": len(set(rows)), "missed": missed[0] / ROWS}


def streaming(mentions: list[str]) -> dict[str, dict]:
    links, start, result = ncl().link(islice(wordings(mentions), ROWS)), perf_counter(), {}
    for done, _ in enumerate(links, 1):
        if done in (ROWS // 10, ROWS // 2, ROWS):
            result[done] = perf_counter() - start, peak_megabytes()
    return {"after": result}


def main(task: str, system: str, folder: Path) -> dict:
    inputs = json.loads((folder / "inputs.json").read_text())
    mentions = inputs["mentions"]
    if task == "first_pass":
        result = first_pass(system, folder, mentions[:MENTIONS])
    elif task == "ten_times":
        result = first_pass(system, folder, list(islice(wordings(mentions), 10 * MENTIONS)))
    elif task in ("warm", "accuracy"):
        result = {"warm": warm, "accuracy": accuracy}[task](system, folder, inputs)
    else:
        result = {"stages": stages, "repeats": repeats, "streaming": streaming}[task](mentions)
    return result | {"megabytes": peak_megabytes()}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))))
