import os
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from conftest import link_one
from feedback_support import answered, attached, codes, exported, give, queue, released_files, serving
from playwright.sync_api import expect, sync_playwright

from spacy_ncl.feedback.answers import Context

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "<img src=x onerror=document.title='run'> <b>wumbrel</b>"
WORDINGS = {"weak heart": "I50.9 I42.9", "sugar kidneys": "E11.22 E11.21", "bad ankle": "S93.409A M25.579"}
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 400, "height": 800}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("browser") / "store.db"


@pytest.fixture(scope="module")
def server(store):
    attached(store)
    with serving(store) as server:
        yield server


@pytest.fixture
def sign_in(browser, server, store):
    """Each test has an empty store, and its pages may neither fault nor ask another server for anything."""
    store.unlink()
    attached(store)
    context, faults, addresses, origins = browser.new_context(viewport=WIDE), [], [], set()
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("request", lambda request: addresses.append(request.url))

    def sign_in(name="Ana", address=server.address):
        origins.add(address.partition("#")[0])
        page = context.new_page()
        page.goto(address)
        page.get_by_label("Your name").fill(name)
        page.keyboard.press("Enter")
        return page

    yield sign_in
    context.close()
    assert not faults
    assert all(each.startswith(tuple(origins)) for each in addresses)


@pytest.fixture
def page(sign_in, store):
    queue(store, WORDINGS)
    page = sign_in()
    shows(page, "mention", "weak heart")
    return page


def shows(page, element, text):
    expect(page.locator(f"#{element}")).to_contain_text(text)
    expect(page.locator(f"#{element}")).to_be_visible()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def answer(page, mention, typed):
    shows(page, "mention", mention)
    page.keyboard.type(typed)
    press(page, "Enter")


def click(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name).first.click()


def freeze_time(page):
    """The page then takes two presses for a double press, however slow this machine is."""
    page.evaluate("window.time = performance.now() + 5000; performance.now = () => window.time; null")


def assert_accessible(page):
    """In both widths and both colour schemes, and with nothing to scroll sideways."""
    for viewport, scheme in ((NARROW, "dark"), (WIDE, "light")):
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=scheme)
        found = Axe().run(page, options={"resultTypes": ["violations"], "iframes": False}).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert not [(each["id"], node["html"]) for each in serious for node in each["nodes"]]
        boxes = page.locator("html, section:visible, dialog:visible")
        assert boxes.evaluate_all("boxes => boxes.every(box => box.scrollWidth <= box.clientWidth)")


def test_a_mistyped_code_saves_nothing(page, store):
    for typed in ("I50.99", "I5O.9", "i50,9", "11"):
        answer(page, "weak heart", typed)
        shows(page, "problem", f"No such code: {typed.upper()}")
        press(page, "Escape")
    answer(page, "weak heart", "I50")
    shows(page, "problem", "Nothing was saved: I50 is not billable")
    press(page, "Escape")
    answer(page, "weak heart", "cardiomyopathy")
    shows(page, "problem", "Select a row first")
    assert not answered(store)
    press(page, "Escape")
    answer(page, "weak heart", "i5022")
    shows(page, "notice", "Saved “weak heart” as I50.22 Chronic systolic")


def test_a_click_selects_and_a_double_click_on_save_answers_once(page, store):
    page.get_by_role("option", name="I42.9").dblclick()
    shows(page, "details", "I42.9 Cardiomyopathy, unspecified")
    assert not answered(store)
    freeze_time(page)
    page.locator("#save").dblclick()
    shows(page, "mention", "sugar kidneys")
    page.locator("#save").click()
    shows(page, "problem", "only just appeared")
    assert answered(store) == {"weak heart": "I42.9"}


def test_enter_answers_once_however_soon_it_is_pressed_again(page, store):
    freeze_time(page)
    press(page, "Enter", "Enter")
    shows(page, "mention", "sugar kidneys")
    press(page, "Enter")
    shows(page, "problem", "only just appeared")
    assert answered(store) == {"weak heart": "I50.9"}
    page.evaluate("window.time += 1000")
    page.locator("#details").get_by_role("button", name="Z79.4").focus()
    press(page, "Enter", "Enter")
    shows(page, "details", "Z79.4 Long term")
    assert answered(store) == {"weak heart": "I50.9"}
    page.evaluate("window.time += 1000")
    press(page, "Enter")
    shows(page, "notice", "+ N18.9 + Z79.4")


def test_undo_says_what_it_took_back_and_returns_to_it(page, store):
    answer(page, "weak heart", "2")
    shows(page, "mention", "sugar kidneys")
    press(page, "ArrowRight")
    shows(page, "mention", "bad ankle")
    freeze_time(page)
    press(page, "ArrowLeft")
    shows(page, "notice", "Took back your skip of “sugar kidneys”")
    page.evaluate("window.time += 1000")
    click(page, "Undo")
    shows(page, "notice", "Took back “weak heart” as I42.9 Cardiomyopathy")
    shows(page, "mention", "weak heart")
    assert not answered(store)


@pytest.mark.parametrize("reaches_server", [False, True])
def test_a_failed_save_says_so_and_keeps_the_choice(page, store, reaches_server):
    page.route("**/api/answer", lambda route: (reaches_server and route.fetch(), route.abort()), times=1)
    answer(page, "weak heart", "2")
    shows(page, "failure", "Not saved")
    shows(page, "codes", "I42.9")
    press(page, "Enter")
    shows(page, "mention", "sugar kidneys")
    assert answered(store) == {"weak heart": "I42.9"}
    click(page, "Undo")
    shows(page, "mention", "weak heart")
    assert not answered(store)


def test_a_far_answer_needs_a_key_of_its_own(page, store):
    answer(page, "weak heart", "S72.001A")
    shows(page, "question", "far from every candidate")
    assert_accessible(page)
    press(page, "Enter", "Escape")
    expect(page.locator("#question")).to_be_hidden()
    assert not answered(store)
    press(page, "Enter")
    shows(page, "question", "S72.001A")
    press(page, "y")
    shows(page, "mention", "sugar kidneys")
    assert [(row["code"], row["confirmed"]) for row in exported(store)] == [("S72.001A", "yes")]


def test_siblings_further_codes_and_the_assertion_by_keyboard(page, store):
    answer(page, "weak heart", "I11.0 I50.22")
    shows(page, "codes", "N18.9")
    press(page, "+")
    page.keyboard.type("ckd 4")
    expect(page.get_by_role("listbox").get_by_role("option").first).to_contain_text("N18.4")
    press(page, "ArrowDown")
    shows(page, "details", "stage 4 (severe)")
    press(page, ">")
    shows(page, "codes", "N18.5")
    press(page, "!", "!", "Enter")
    shows(page, "mention", "bad ankle")
    for key, code in (("/", "S93.401A"), ("*", "S93.401D")):
        press(page, key)
        shows(page, "codes", code)
    press(page, "Enter")
    shows(page, "done", "Nothing is waiting")
    links = attached(store).link(WORDINGS)
    assert [(link.code, *link.additional, link.assertion) for link in links] == [
        ("I11.0", "I50.22", "present"),
        ("E11.22", "N18.5", "uncertain"),
        ("S93.401D", "present"),
    ]


def test_notes_the_tree_and_the_context_by_mouse_in_a_narrow_window(sign_in, store):
    queue(store, {"sugar kidneys": "E11.22"}, Context("She has no", "any more.", "Sugar kidneys", "negated"))
    page = sign_in()
    shows(page, "context", "She has no Sugar kidneys any more.")
    shows(page, "codes", "N18.9")
    expect(page.get_by_label("Assertion", exact=True)).to_have_value("negated")
    page.get_by_label("Assertion", exact=True).select_option("historical")
    assert_accessible(page)
    page.set_viewport_size(NARROW)
    click(page, "O24.4", "#details .excludes1")
    shows(page, "details", "Codes below it")
    click(page, "Back to E11.22")
    click(page, "Z79.4", "#details .use_additional_code")
    click(page, "Remove N18.9")
    click(page, "Add a code")
    click(page, "Chapters")
    page.get_by_role("option", name="N00-N99").click()
    for code in ("N17-N19", "N18 ", "N18.6"):
        click(page, code, "#details .children")
    click(page, "Save")
    shows(page, "notice", "+ Z79.4 + N18.6 · historical in this context")
    (row,) = exported(store)
    assert (row["additional"], row["assertion"], row["assertion_scope"]) == ("Z79.4|N18.6", "historical", "context")
    assert link_one(attached(store), "sugar kidneys").assertion == "present"


def test_lists_filter_and_page_and_keep_their_place(sign_in, store):
    give(store, {"first wumbrel": "R21"}, reviewer="Cy")
    give(store, {f"zorvex {number}": "I10" for number in range(220)}, reviewer="Ben")
    page = sign_in("CY")
    shows(page, "reviewer", "Cy")
    click(page, "Answered")
    for start in range(1, 200, 50):
        shows(page, "range", f"{start} to {start + 49} of 221")
        click(page, "Next")
    shows(page, "wordings", "first wumbrel")
    assert_accessible(page)
    page.get_by_label("From").fill("2999-01-01")
    shows(page, "range", "Nothing matches")
    page.get_by_label("From").fill("")
    page.locator("#filters").get_by_label("Code").fill("i10")
    shows(page, "range", "of 220")
    page.locator("#filters").get_by_label("Code").fill("")
    page.locator("#filters").get_by_label("Reviewer").select_option("Cy")
    shows(page, "range", "1 to 1 of 1")
    click(page, "first wumbrel")
    shows(page, "opinions", "This answer applies")
    press(page, "Escape")
    expect(page.get_by_role("button", name="first wumbrel")).to_be_focused()


def test_two_reviewers_disagree_and_settle_and_markup_stays_text(sign_in, store):
    queue(store, {MARKUP: "R21 L30.9", "zorvex": "I10"}, Context("<i>", "</i>", MARKUP, "present"))
    ana = sign_in("<i>Ana</i>")
    shows(ana, "mention", MARKUP)
    ben = sign_in("Ben")
    shows(ben, "mention", "zorvex")
    give(store, {MARKUP: "R21"}, reviewer="Cy")
    answer(ana, MARKUP, "2")
    shows(ana, "notice", "differs")

    press(ben, "]")
    shows(ben, "list-title", "Waiting")
    press(ben, "]")
    shows(ben, "wordings", "<i>Ana</i>")
    press(ben, "ArrowDown", "Enter")
    shows(ben, "opinions", "Reviewers disagree")
    assert ana.locator("img, i").count() == ben.locator("img, i").count() == 0
    assert "run" not in (ana.title(), ben.title())
    answer(ben, MARKUP, "1")
    shows(ben, "range", "This list is empty")
    assert answered(store) == {MARKUP: "R21"}


def test_an_outdated_token_is_asked_for_again(sign_in, store, server):
    queue(store, {"zorvex": "I10"})
    page = sign_in("Ana", server.address + "old")
    shows(page, "sign-in-problem", "token")
    assert_accessible(page)
    page.keyboard.type(server.token)
    press(page, "Enter")
    shows(page, "mention", "zorvex")
    assert server.token not in page.url


def test_retraining_is_explained_and_can_be_rolled_back(sign_in, tmp_path):
    """On a tiny model, whose store has a model 1 from the first release."""
    store, model = released_files(tmp_path) / "retrained.db", str(tmp_path / "model")
    give(store, {"zorvex": "003"}, "--model", model)
    linker = attached(store, {"pretrained": model})
    assert codes(linker, "severe zorvex") == [None]
    with serving(store, "--model", model, "--min-answers", 1) as server:
        page = sign_in("Ana", server.address)
        shows(page, "model-in-use", "Using model 1")
        click(page, "Models")
        click(page, "Retrain", "#models")
        shows(page, "training-progress", "Step")
        expect(page.locator("#in-use")).to_contain_text("Model 2 is in use, since", timeout=600_000)
        newest = page.locator(".model").first
        expect(newest).to_contain_text("It was adopted, because it passed every check")
        expect(newest.locator(".changes li").first).to_contain_text("severe zorvex Before No codeNow 003")
        assert_accessible(page)
        newest.get_by_text("Details").click()
        expect(page.frame_locator("iframe").locator("table").first).to_contain_text("Needed")
        # Just after a scroll, the browser may still send a click to a frame that stood in that place.
        newest.get_by_text("Details").press("Enter")
        assert codes(linker, "severe zorvex") == ["003"]

        for name, in_use in (("Roll back", "Model 1"), ("Roll back", "The original model"), ("Use again", "Model 2")):
            click(page, name)
            click(page, "Yes, use it")
            shows(page, "in-use", f"{in_use} is in use, since")
            assert codes(linker, "zorvex", "severe zorvex") == ["003", "003" if in_use == "Model 2" else None]
