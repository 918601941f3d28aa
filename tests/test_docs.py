import re

import pytest
from conftest import ROOT

from spacy_ncl.bundle import Bundle, locate

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    pytest.param(code, id=f"{page.name}-{number}")
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text("utf8"), re.DOTALL))
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs(code):
    assert "assert" in code
    exec(code, {})


@pytest.mark.parametrize("page", ["README.md", "docs/accuracy.md"])
def test_the_figures_are_the_bundled_models(page):
    text = (ROOT / page).read_text("utf8")
    for name, measures in Bundle.read(locate("icd10cm")).meta["metrics"]["files"].items():
        assert re.search(rf"\| `?{name}`? .*\| {measures['accuracy']:.3f} \|", text)
