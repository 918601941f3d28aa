import shutil

import pytest
from feedback_support import answered, attached, codes, give, serving
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
MARKUP = "<img src=x onerror=document.title='run'> <b>wumbrel</b>"

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("browser") / "store.db"


@pytest.fixture(scope="module")
def server(store):
    attached(store)
    with serving(store, "--min-answers", 4) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def sign_in(browser, server, store):
    """Each test has an empty store, and its pages may neither fault nor ask another server for anything."""
    store.unlink()
    attached(store)
    context, faults, addresses = browser.new_context(), [], []
    context.on("weberror", lambda fault: faults.append(fault.error))
    context.on("request", lambda request: addresses.append(request.url))

    def sign_in(name, address=server.address):
        page = context.new_page()
        page.goto(address)
        page.get_by_label("Your name").fill(name)
        page.keyboard.press("Enter")
        return page

    yield sign_in
    context.close()
    assert not faults
    assert all(each.startswith(f"http://127.0.0.1:{server.port}/") for each in addresses)


def pool(store, *texts):
    """They are queued in this order."""
    linker = attached(store, min_confidence=1)
    codes(linker, *(text for place, text in enumerate(reversed(texts)) for _ in range(4**place)))
    return linker


def answer(page, mention, typed):
    expect(page.locator("#mention")).to_have_text(mention)
    page.keyboard.type(typed)
    page.keyboard.press("Enter")


def test_pool_review_retrain_relink_by_keyboard(sign_in, store):
    linker = pool(store, "N18.3", "zorvex", "quibbalt", "plimnor")
    assert codes(linker, "zorvex", "severe zorvex") == [None, None]
    page = sign_in("Ana")
    chosen = page.get_by_role("option", selected=True)

    expect(page.get_by_role("option").nth(1)).to_contain_text("N18.31Chronic kidney disease, stage 3a")
    expect(page.get_by_role("option").nth(1)).to_contain_text("N17-N19 Acute kidney failure and chronic")
    answer(page, "N18.3", "2")

    answer(page, "zorvex", "")  # The linker abstained, so a stray Enter chooses nothing.
    answer(page, "zorvex", "I10.99")
    expect(page.locator("#problem")).to_contain_text("I10.99 is not a code")
    page.keyboard.press("Escape")
    answer(page, "zorvex", "r21")
    expect(page.locator("#mention")).to_have_text("quibbalt")
    page.keyboard.press("ArrowLeft")
    answer(page, "zorvex", "i10")

    expect(page.locator("#mention")).to_have_text("quibbalt")
    page.keyboard.type("calculus of kidney")
    expect(chosen).to_contain_text("N20.0")
    page.keyboard.press("Enter")
    answer(page, "plimnor", "0")

    expect(page.locator("#mention")).to_have_text("severe zorvex")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#progress")).to_contain_text("4 of 5 wordings answered")
    expect(page.locator("#empty")).to_contain_text("Nothing is waiting")
    assert answered(store) == {"N18.3": "N18.31", "zorvex": "I10", "quibbalt": "N20.0", "plimnor": "NIL"}
    assert codes(linker, "zorvex", "severe zorvex") == ["I10", None]

    page.keyboard.press("[")
    expect(page.get_by_role("button", name="Retrain", exact=True)).to_be_focused()
    page.keyboard.press("Enter")
    outcome = page.locator(".model, #training-text.problem")
    outcome.wait_for(timeout=600_000)
    expect(outcome).to_contain_text("Model 1 In use")
    assert codes(linker, "severe zorvex", "ckd 5") == ["I10", "N18.5"]
    page.get_by_role("button", name="Report").click()
    expect(page.frame_locator("#report").locator("svg").last).to_contain_text("zorvex")


def test_two_reviewers_disagree_and_settle_and_markup_stays_text(sign_in, store):
    pool(store, MARKUP, "zorvex")
    ana = sign_in("<i>Ana</i>")
    expect(ana.locator("#mention")).to_have_text(MARKUP)
    ben = sign_in("Ben")
    expect(ben.locator("#mention")).to_have_text("zorvex")
    give(store, {MARKUP: "R21"}, reviewer="Cy")
    answer(ana, MARKUP, "I10")
    expect(ana.locator("#notice")).to_contain_text("differs")

    ben.keyboard.press("]")
    expect(ben.get_by_role("option").first).to_contain_text("<i>Ana</i>")
    ben.keyboard.press("Enter")
    expect(ben.locator("#opinions")).to_contain_text("Reviewers disagree")
    assert ben.locator("img, i").count() == 0 and "run" not in (ana.title(), ben.title())
    answer(ben, MARKUP, "1")
    expect(ben.locator("#empty")).to_contain_text("No disagreements")
    assert answered(store) == {MARKUP: "R21"}


def test_an_outdated_token_is_asked_for_again(sign_in, store, server):
    pool(store, "zorvex")
    page = sign_in("Ana", server.address + "old")
    expect(page.locator("#sign-in-problem")).to_contain_text("token")
    page.keyboard.type(server.token)
    page.keyboard.press("Enter")
    expect(page.locator("#mention")).to_have_text("zorvex")
    assert server.token not in page.url
