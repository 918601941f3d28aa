import io
import random
import runpy
import shutil
from html.parser import HTMLParser

import pytest
from conftest import ROOT
from note_runs import run_notes, write_notes
from playwright.sync_api import expect, sync_playwright

from spacy_ncl import Link
from spacy_ncl.batch.notes.coded import CodedNote, NoteMention
from spacy_ncl.batch.notes.report import write_report
from spacy_ncl.encounter.result import Encounter, ReportedCode
from spacy_ncl.io.note_reader import Note
from spacy_ncl.model.bundle import Bundle, locate

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = """"'</div><script>document.title='run'</script><img src=x>{{ 1 }}&amp;"""
FILLER = "She came by bus.\n" * 80
HEART = f"HPI: Denies chest pain.\n{FILLER}\nAssessment:\n1. Hypertension.\n2. Heart failure.\n3. Possible pneumonia."
NOTES = [
    {"note_id": "heart", "patient_id": "MRN-12", "text": HEART},
    {"note_id": "lungs", "patient_id": "MRN-34", "text": "Assessment:\n1. Pneumonia."},
    {"note_id": MARKUP, "patient_id": MARKUP, "text": f"She has gout. {MARKUP}"},
    {"note_id": "empty", "text": ""},
]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    run_notes(write_notes(folder / "notes.jsonl", *NOTES), "-o", folder / "report.html")
    return (folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser, report):
    """It may not fault, break its own policy or ask for any other file."""
    page, faults, addresses = browser.new_page(viewport={"width": 1280, "height": 720}), [], set()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: addresses.add(request.url.partition("#")[0]))
    page.goto(report)
    yield page
    page.close()
    assert not faults and addresses == {report}


def shown(page, selector):
    return page.locator(f"{selector}:visible").all_text_contents()


def row(page, words):
    return page.locator(".current [data-key]", has_text=words).first


def test_a_note_starts_with_its_codes_and_sets_the_rest_apart(page):
    assert shown(page, ".code") == ["I11.0", "I50.9"] and shown(page, ".text") == [HEART]
    assert shown(page, "h3") == ["Codes to report", "Note", "Queries for the clinician", "Left out"]
    left_out = "".join(shown(page, ".left-out"))
    assert "R07.9" in left_out and "J18.9" in left_out
    assert "line-through" in page.locator(".current .text .negated").evaluate("e => getComputedStyle(e).textDecoration")
    expect(page.locator(".current .text .uncertain")).to_have_attribute("data-label", "uncertain")
    page.locator(".current summary").click()
    assert "I10" in shown(page, "th") and "I11.0" in shown(page, "details .flags")[0]


@pytest.mark.parametrize("width", [1280, 400])
def test_choosing_a_row_shows_its_evidence(page, width):
    page.set_viewport_size({"width": width, "height": 720})
    row(page, "I11.0").click()
    assert shown(page, ".chosen") == ["Hypertension", "Heart failure"]
    expect(page.locator(".here")).to_be_in_viewport()
    page.get_by_role("button", name="Next place").click()
    assert shown(page, ".here") == ["Heart failure"]
    page.get_by_role("button", name="Back to list").click()
    expect(row(page, "I11.0")).to_be_in_viewport()
    row(page, "R07.9").click()
    assert (shown(page, ".chosen"), shown(page, ".deciding")) == (["chest pain"], ["Denies"])
    expect(page.locator(".here")).to_be_in_viewport()
    page.locator(".current .text .uncertain").click()
    expect(row(page, "J18.9")).to_have_attribute("aria-pressed", "true")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_filter_finds_what_is_reported_and_not_what_is_denied(page):
    for words, ids in [
        ("pneumonia", ["lungs"]),
        ("i110", ["heart"]),
        ("mrn 34", ["lungs"]),
        ("9", []),
        ("(", []),
        ("<img", [MARKUP]),
    ]:
        page.get_by_label("Filter notes").fill(words)
        assert shown(page, "#index b") == shown(page, ".note-id") == ids
    page.get_by_label("Filter notes").fill("pneumonia")
    page.get_by_label("Search the text too").check()
    assert shown(page, "#index b") == ["heart", "lungs"] and shown(page, "#count") == ["2 of 4 notes"]
    page.get_by_label("Filter notes").clear()
    page.get_by_label("Show").select_option("none")
    assert shown(page, ".note-id") == ["empty"]


def test_the_keyboard_is_enough(page):
    page.keyboard.press("Tab")
    for key in ("ArrowDown", "ArrowDown", "Enter", *["Tab"] * 5, "Enter"):
        page.keyboard.press(key)
    assert shown(page, ".chosen") == ["Pneumonia"]
    page.keyboard.press("Escape")
    assert shown(page, ".chosen") == []
    page.reload()
    assert shown(page, ".note-id") == ["lungs"]


def test_users_text_stays_text(page):
    page.set_viewport_size({"width": 400, "height": 720})
    page.locator("#index a").nth(2).click()
    assert shown(page, ".note-id") == shown(page, ".patient-id") == [MARKUP]
    assert shown(page, ".text") == [NOTES[2]["text"]] and shown(page, ".code") == ["M10.9"]
    assert page.title() == "Coded notes" and page.locator("img, body script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_printing_gives_the_whole_of_each_note_that_matches(page):
    page.get_by_label("Filter notes").fill("MRN")
    page.emulate_media(media="print")
    assert shown(page, ".note-id") == shown(page, "#index b") == ["heart", "lungs"]
    assert page.locator(".current .text").evaluate("e => e.scrollHeight <= e.clientHeight")
    page.emulate_media(media="screen")
    page.evaluate("() => { window.print = () => {}; }")
    page.get_by_role("button", name="Print note").click()
    page.emulate_media(media="print")
    assert shown(page, ".note-id") == ["heart"] and shown(page, "#index b") == []


def test_without_scripts_every_note_is_shown(browser, report):
    page = browser.new_page(java_script_enabled=False)
    page.goto(report)
    assert shown(page, ".note-id") == [each["note_id"] for each in NOTES]
    page.close()


class NoteText(HTMLParser):
    """Each character of the note's text, with the keys of the rows that it is evidence of."""

    def __init__(self, markup):
        super().__init__()
        self.characters, self.keys = [], set()
        self.feed(markup.partition('aria-label="Text of the note">')[2].partition("</div>")[0])

    def handle_starttag(self, tag, attributes):
        self.keys = set(map(int, dict(attributes).get("data-evidence", "").split()))

    def handle_endtag(self, tag):
        self.keys = set()

    def handle_data(self, data):
        self.characters += [(character, self.keys) for character in data]


def test_evidence_may_overlap_mentions_and_itself():
    generator, bundle = random.Random(0), Bundle.read(locate("icd10cm"))
    text, about = "<b> & gout\n😀 " * 3, {"system": "icd10cm", "release": bundle.ontology.release}
    link = Link(text="gout", code="M10.9", description="Gout", **about)
    fields = {"description": "", "role": "secondary", "confidence": 1, "needs_review": False, "rules": ()}
    notes, expected = [], []
    for _ in range(50):
        edges = sorted(generator.sample(range(len(text) + 1), 6))
        mentions = [NoteMention(*edges[at : at + 2], "gout", "present", link) for at in (0, 1, 4)]
        evidence = [[tuple(sorted(generator.sample(range(len(text) + 1), 2))) for _ in range(2)] for _ in range(3)]
        codes = tuple(ReportedCode(code="M10.9", evidence=tuple(each), **fields) for each in evidence)
        encounter = Encounter(setting="outpatient", kind="visit", codes=codes, **about)
        notes.append(CodedNote(Note("n", None, text, 1), mentions, encounter))
        expected.append(
            [
                (character, {key for key, places in enumerate(evidence) if any(at in range(*each) for each in places)})
                for at, character in enumerate(text)
            ]
        )
    stream = io.StringIO()

    def one_at_a_time():
        for count, note in enumerate(notes):
            assert stream.getvalue().count("</article>") >= count - 1, "The report is not streamed."
            yield note

    write_report(one_at_a_time(), stream, bundle)
    assert [NoteText(each).characters for each in stream.getvalue().split("<article ")[1:]] == expected


def test_the_demo_takes_the_example_note_to_its_codes(capsys):
    runpy.run_path(str(ROOT / "docs/examples/code_note.py"))["main"](ROOT / "docs/example_note.txt")
    codes, left_out = capsys.readouterr().out.partition("CODES TO REPORT")[2].split("LEFT OUT")
    assert codes.index("I13.0") < codes.index("I50.23") and "pneumonia" in left_out and "pneumonia" not in codes
