import re

import pytest

from spacy_ncl.encounter import tables
from spacy_ncl.model.bundle import Bundle, locate
from spacy_ncl.ontology.codes import bare
from spacy_ncl.ontology.releases import BUNDLED_RELEASES, differences

# A code or its start, where _ and ? stand for any character. A range gives its two ends.
CODE = re.compile(r"\b[A-Z][\dA][\dA-Z](?:\.[\dA-Z_?]*)?(?![\w.])")


@pytest.mark.parametrize("release", BUNDLED_RELEASES)
def test_every_code_that_the_rules_name_is_in_the_release(release):
    ontology = Bundle.read(locate("icd10cm")).in_release(release).ontology
    # A rule may name a code that is yet to come. It then applies to none.
    coming = [node.code for _, node in differences(BUNDLED_RELEASES[-1]).nodes]
    by_category = {}
    for code in [*ontology, *coming]:
        by_category.setdefault(code[:3], []).append(bare(code))
    named = {
        (path.name, code)
        for path in tables._FOLDER.glob("*.tsv")
        for row in tables.table(path.stem)
        for code in CODE.findall(" ".join(row.values()))
    }
    assert len(named) > 500

    def exists(code):
        return any(re.match(re.sub("[_?]", ".", bare(code)), each) for each in by_category.get(code[:3], ()))

    assert sorted(pair for pair in named if not exists(pair[1])) == []
