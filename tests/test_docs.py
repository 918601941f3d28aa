"""The manual: its examples run, the commands that it names exist, and its links resolve.

A page's `python` blocks, and the `spacy-ncl` commands of its `sh` blocks, run in order in one folder. A `text` block
straight after is what the last command prints. A block under `<!-- not run: why -->` is only checked.
"""

import configparser
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import spacy
import srsly
from conftest import ROOT
from typer.main import get_command
from typer.testing import CliRunner

from spacy_ncl.cli.main import app
from spacy_ncl.model.bundle import Bundle, locate
from spacy_ncl.training.__main__ import app as training_app

PAGES = ["README.md", "NOTICE.md", *sorted(page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(
    r"^(?P<not_run><!-- not run: [^\n]+ -->\n)?```(?P<language>\w*)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<printed>.*?)^```\n)?",
    re.DOTALL | re.MULTILINE,
)
INLINE_COMMAND = re.compile(r"`((?:spacy-ncl|spacy|make|pip install|python) [^`]+)`")


def read(path):
    return (ROOT / path).read_text("utf8")


def prose(page):
    return BLOCK.sub("", read(page))


def shell_lines(code):
    """For each line, the words of what is piped into its command, and of the command."""
    for line in code.replace("\\\n", " ").splitlines():
        if words := shlex.split(line, comments=True):
            yield (words[: words.index("|")], words[words.index("|") + 1 :]) if "|" in words else ([], words)


def run_command(feed, words):
    """In this process, as starting Python takes longer than the examples do."""
    stdin = subprocess.run(feed, capture_output=True, check=True).stdout if feed else None
    result = CliRunner().invoke(app, words[1:], input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert Path(words[words.index("--output") + 1]).stat().st_size if "--output" in words else result.stdout
    return result.stdout


def examples(page):
    blocks = (block for block in BLOCK.finditer(read(page)) if not block["not_run"])
    return [
        block
        for block in blocks
        if block["language"] == "python" or (block["language"] == "sh" and "spacy-ncl " in block["code"])
    ]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)))
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    monkeypatch.chdir(tmp_path)
    for block in examples(page):
        if block["language"] == "python":
            assert "assert" in block["code"]
            exec(compile(block["code"], page, "exec"), {})
        else:
            printed = [run_command(*line) for line in shell_lines(block["code"]) if line[1][0] == "spacy-ncl"]
            assert block["printed"] in (None, printed[-1])


def subcommands(group, path=()):
    for name, command in group.commands.items():
        yield from subcommands(command, (*path, name)) if hasattr(command, "commands") else [((*path, name), command)]


def spellings(command):
    """Each option's names."""
    return [names for each in command.params if (names := [*each.opts, *each.secondary_opts])[0].startswith("-")]


def flags(words):
    return {word.split("=")[0] for word in words if re.match(r"--?[a-z]", word)}


def unknown_to_app(typer_app, words):
    for path, command in subcommands(get_command(typer_app)):
        if tuple(words[: len(path)]) == path:
            return flags(words).difference(["--help"], *spellings(command))
    return {words[0]}


def unknown_to_spacy(words):
    match words:
        case ["project", "run", name, *rest]:
            project = srsly.read_yaml(ROOT / "project.yml")
            names = [*project["workflows"], *(command["name"] for command in project["commands"])]
            return {name, *flags(rest)}.difference(names, ["--force"], (f"--vars.{each}" for each in project["vars"]))
        case ["train", config, *rest]:
            paths = spacy.util.load_config(ROOT / config)["paths"]
            return flags(rest).difference(["--output"], (f"--paths.{each}" for each in paths))
    return set() if words in (["train"], ["package"], ["project", "run"]) else {words[0]}


def unknown_to_script(path, words):
    if not (ROOT / path).is_file():
        return {path}
    # As argparse spells a flag, or as the parameter of a Typer command.
    return {flag for flag in flags(words) if not re.search(rf'"{flag}"|\b{flag[2:].replace("-", "_")}: ', read(path))}


def unknown_words(words):
    """The commands, flags, variables, targets and extras of a command line that do not exist."""
    match words:
        case ["spacy-ncl", *rest] | ["python", "-m", "spacy_ncl", *rest]:
            return unknown_to_app(app, rest) if rest else set()
        case ["python", "-m", "spacy_ncl.training", *rest]:
            return unknown_to_app(training_app, rest)
        case ["spacy", *rest] | ["python", "-m", "spacy", *rest]:
            return unknown_to_spacy(rest)
        case ["python", "-m", module, *rest]:
            path = module.replace(".", "/")
            return unknown_to_script(f"{path}/__main__.py" if (ROOT / path).is_dir() else f"{path}.py", rest)
        case ["python", script, *rest]:
            return unknown_to_script(script, rest)
        case ["make", *rest]:
            known = re.findall(r"^([\w-]+)(?::| \?=)", read("Makefile"), re.MULTILINE)
            return {word.split("=")[0] for word in rest}.difference(known)
        case ["pip", "install", *rest]:
            setup = configparser.ConfigParser()
            setup.read_string(read("setup.cfg"))
            extras = {extra for listed in re.findall(r"\.\[(.+?)\]", " ".join(rest)) for extra in listed.split(",")}
            return extras.difference(setup["options.extras_require"])
    return {words[0]}


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_that_a_page_names_exist(page):
    lines = [" ".join(line.split()) for line in INLINE_COMMAND.findall(prose(page))]
    for block in BLOCK.finditer(read(page)):
        assert block["language"] in ("", "text", "sh", "python"), "No test reads a block of this language."
        if block["language"] == "python":
            compile(block["code"], page, "exec")
        lines += [block["code"]] if block["language"] == "sh" else []
    commands = [words for line in lines for _, words in shell_lines(line)]
    assert not {shlex.join(words): unknown for words in commands if (unknown := unknown_words(words))}


@pytest.mark.parametrize(
    ("line", "wrong"),
    [
        ("spacy-ncl code visits.csv", "code"),
        ("spacy-ncl feedback retrain feedback.db --port 0", "--port"),
        ("python -m spacy_ncl.training fit tuned", "fit"),
        ("python benchmarks/missing.py", "benchmarks/missing.py"),
        ("python -m benchmarks.run data --quickly", "--quickly"),
        ("spacy project run everything .", "everything"),
        ("spacy project run all . --vars.folder data", "--vars.folder"),
        ("spacy train configs/finetune.cfg --paths.test test.tsv", "--paths.test"),
        ("make benchmark FOLDER=data", "FOLDER"),
        ("pip install '.[excel,word]'", "word"),
    ],
)
def test_a_wrong_command_is_noticed(line, wrong):
    assert unknown_words(shlex.split(line)) == {wrong}


def test_every_command_and_option_is_documented():
    index = read("docs/reference/commands.md")
    for path, command in subcommands(get_command(app)):
        pages = re.findall(rf"^\| \[`{' '.join(path)}\b[^`]*`\]\(([^#)]*)", index, re.MULTILINE)
        assert pages, path
        described = set(
            re.findall(r"--[a-z-]+", index + "".join(read(f"docs/reference/{page}") for page in pages if page))
        )
        assert not [names for names in spellings(command) if described.isdisjoint(names)], path


def links(page):
    """The file and anchor of each relative link."""
    for target in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = target.partition("#")
        yield ((ROOT / page).parent / path if path else ROOT / page).resolve(), anchor


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_the_links_resolve(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path)


def test_the_index_lists_every_page():
    pages = {page.resolve() for page in [*ROOT.glob("docs/*.md"), *ROOT.glob("docs/*/*.md")] if page.stem != "README"}
    assert pages <= {path for path, _ in links("docs/README.md")}


@pytest.mark.parametrize("page", ["README.md", "docs/how-it-works/accuracy.md"])
def test_the_figures_are_the_bundled_models(page):
    text = read(page)
    for name, measures in Bundle.read(locate("icd10cm")).meta["metrics"]["files"].items():
        assert re.search(rf"\| `?{name}`? .*\| {measures['accuracy']:.3f} \|", text)
