"""Workers that each take every core are slower together than with one thread each."""

import multiprocessing

import pytest
from conftest import python

from spacy_ncl.batch.workers import usable_cores

# A spawned worker runs these imports before Python has told it that it is one.
PROGRAM = """
import multiprocessing, sys
import spacy, spacy_ncl
from threadpoolctl import threadpool_info

def threads_after_linking():
    list(spacy.blank("en").add_pipe("ncl_linker").link(["anemia"]))
    return max(each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas")

if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
        print(threads_after_linking(), pool.apply(threads_after_linking))
"""


@pytest.mark.skipif(usable_cores() < 2, reason="BLAS has one thread anyway")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_worker_has_one_thread_and_its_parent_keeps_its_own(method, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    result = python(tmp_path / "program.py", method, env={"OMP_NUM_THREADS": "2"})
    assert result.stdout.split() == ["2", "1"], result.stderr
