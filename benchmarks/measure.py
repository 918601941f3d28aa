"""One measurement, printed as JSON. `run.py` calls it, in either system's venv. It reads memory from Linux's /proc."""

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
from time import perf_counter
from typing import Any

import spacy

ROWS = 1_000_000
# The rows with repeats follow Zipf's law, with exponent 1, over this many wordings.
WORDINGS = 50_000
BEFORE = ["", "acute", "chronic", "mild", "severe", "recurrent", "left", "right", "hx of", "possible", "known", "new"]
AFTER = ["", "stable", "improving", "worse", "on meds", "resolved", "flare", "since 2020", "per pt", "f/u", "nos"]


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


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


def compare(system: str, folder: Path, inputs: dict, baseline: float) -> dict[str, float]:
    start = perf_counter()
    if system == "scispacy":
        from .scispacy_linker import load, top_codes

        link = partial(top_codes, load(folder))
    else:
        linker = ncl(cache_size=0)

        def link(texts: list[str]) -> list[str | None]:
            return [each.candidates[0].code if each.candidates else None for each in linker.link(texts)]

    link(["ckd 5"])
    result = {"first_link": perf_counter() - start}
    mentions = inputs["mentions"]
    result["first_pass"] = len(mentions) / seconds(link, mentions)
    result["per_second"] = len(mentions) / seconds(link, mentions)
    latencies = [1000 * seconds(link, [text]) for text in mentions[:1000]]
    result |= {"median_ms": statistics.median(latencies), "p99_ms": statistics.quantiles(latencies, n=100)[-1]}
    for name, rows in inputs["test"].items():
        codes = link([text for text, *_ in rows])
        result[f"accuracy {name}"] = statistics.mean(code in row[1] for code, row in zip(codes, rows, strict=True))
    return result | {"megabytes": megabytes("VmHWM") - baseline}


def stages(mentions: list[str]) -> dict[str, float]:
    from .stage_times import stage_times

    linker = ncl(cache_size=0)._slot.linker
    share = statistics.mean(any(each.loss is not None for each in link.candidates) for link in linker.link(mentions))
    return stage_times(linker, mentions, perf_counter) | {"comaid_share": share}


def repeats(mentions: list[str], baseline: float) -> dict[str, float]:
    pool = list(islice(wordings(mentions), WORDINGS))
    rows = random.Random(0).choices(pool, cum_weights=list(accumulate(1 / n for n in range(1, WORDINGS + 1))), k=ROWS)
    baseline = max(baseline, megabytes("VmRSS"))
    linker = ncl()._slot.linker
    parse, missed = linker.parse, [0]

    def count(*arguments: Any) -> Any:
        missed[0] += 1
        return parse(*arguments)

    linker.parse = count
    result = {"per_second": ROWS / seconds(deque, linker.link(rows), 0), "megabytes": megabytes("VmHWM") - baseline}
    return result | {"distinct": len(set(rows)), "missed": missed[0] / ROWS}


def streaming(mentions: list[str], baseline: float) -> dict[int, tuple[float, float]]:
    links, start, result = ncl().link(islice(wordings(mentions), ROWS)), perf_counter(), {}
    for done, _ in enumerate(links, 1):
        if done in (ROWS // 10, ROWS // 2, ROWS):
            result[done] = perf_counter() - start, megabytes("VmHWM") - baseline
    return result


def main(task: str, folder: Path) -> dict:
    inputs = json.loads((folder / "inputs.json").read_text())
    random.Random(0).shuffle(inputs["mentions"])
    baseline = megabytes("VmRSS")
    if task == "stages":
        return stages(inputs["mentions"])
    if task in ("repeats", "streaming"):
        return (repeats if task == "repeats" else streaming)(inputs["mentions"], baseline)
    return compare(task, folder, inputs, baseline)


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], Path(sys.argv[2]))))
