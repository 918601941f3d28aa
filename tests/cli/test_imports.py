from conftest import python


def test_starting_a_command_imports_no_training():
    """Training's libraries would add seconds to every command."""
    heavy = ("sklearn", "gensim", "flask", "spacy_ncl.training")
    result = python("-c", f"import sys, spacy_ncl.cli.main; print([name for name in {heavy} if name in sys.modules])")
    assert result.stdout.strip() == "[]", result.stderr
