from collections import defaultdict
from pathlib import Path

import pytest
from context_cases import Judge, read_cases

BY_KIND = defaultdict(list)
for table in sorted(Path(__file__).parent.glob("*.tsv")):
    for case in read_cases(table):
        BY_KIND[case[0]].append(case)


@pytest.fixture(scope="module")
def judge():
    return Judge()


@pytest.mark.parametrize("kind", BY_KIND)
def test_each_kind_of_input(judge, kind):
    assert [case for case in BY_KIND[kind] if not judge.is_right(*case)] == []
