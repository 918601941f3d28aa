"""How long the review page takes from Enter to the next wording: `python -m benchmarks.review_speed`.

It needs the dev extra and chromium. The store is made up: half of its wordings are answered, with random codes.
"""

import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer
from playwright.sync_api import sync_playwright

from spacy_ncl.feedback.answers import Answer, Author, record
from spacy_ncl.feedback.pooling import UncertainLink, pool
from spacy_ncl.feedback.store import Store
from spacy_ncl.link import Candidate, Link
from spacy_ncl.model.bundle import Bundle, locate

# From the key's own time stamp to the first frame that has another wording.
_TIMER = """
window.times = [];
addEventListener("keydown", (event) => event.key === "Enter" && (window.pressed = event.timeStamp), true);
new MutationObserver(() => requestAnimationFrame(() => times.push(performance.now() - pressed)))
  .observe(document.getElementById("mention"), { childList: true });
"""
_READING_MS = 400


def fill(path: Path, size: int) -> None:
    ontology, rng = Bundle.read(locate("icd10cm")).ontology, random.Random(0)
    codes, uncertain = rng.sample(ontology._billable_codes(), 10_000), {}
    for number in range(size):
        candidates = tuple(Candidate(code, "", 0.5 / rank) for rank, code in enumerate(rng.sample(codes, 20), 1))
        text = f"{ontology[candidates[0].code].description[:40]} {number}"
        link = Link(text=text, candidates=candidates, system=ontology.system, release=ontology.release)
        uncertain[text.casefold()] = UncertainLink(link, ["low_confidence"], None, rng.randint(1, 50))
    with Store(path, create=True).writing() as db:
        pool(db, uncertain)
        for wording, each in list(enumerate(uncertain.values(), 1))[::2]:
            author = Author(rng.choice(["Ana", "Ben"]), "page", ontology.release)
            record(db, wording, "answer", Answer(each.link.candidates[0].code), author)
        db.execute("UPDATE wordings SET far = 0 WHERE state = 'answered'")


def time_answers(address: str, count: int) -> list[float]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
        page.goto(address)
        page.get_by_label("Your name").fill("Ana")
        page.keyboard.press("Enter")
        page.locator("#details h2").wait_for()
        page.evaluate(_TIMER)
        for done in range(1, count + 1):
            page.keyboard.press("1")
            page.wait_for_timeout(_READING_MS)
            page.keyboard.press("Enter")
            page.wait_for_timeout(_READING_MS)  # Polling at once would take the processor from the page.
            page.wait_for_function(f"() => times.length >= {done}")
        return page.evaluate("times")


def main(
    wordings: Annotated[int, typer.Option(help="The size of the store.")] = 100_000,
    answers: Annotated[int, typer.Option(help="How many answers to time.")] = 100,
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "feedback.db"
        fill(store, wordings)
        command = [sys.executable, "-m", "spacy_ncl", "review", str(store), "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = next(filter(None, (re.search(r"http\S+", line) for line in server.stdout or ())))[0]
                times = time_answers(address, answers)
            finally:
                server.terminate()
    slow = statistics.quantiles(times, n=20)[-1]
    print(f"{wordings:,} wordings, {answers} answers: median {statistics.median(times):.0f} ms, 95% {slow:.0f} ms")


if __name__ == "__main__":
    typer.run(main)
