"""What the tests of feedback share: the commands, a real server, and a reviewer who talks to it."""

import csv
import io
import json
import os
import re
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import NamedTuple

from conftest import ROOT, make_linker
from typer.testing import CliRunner

from spacy_ncl import Candidate, Link
from spacy_ncl.cli.main import app
from spacy_ncl.feedback.pooling import UncertainLink, pool
from spacy_ncl.feedback.store import Store

# No model knows these, so each is pooled.
UNKNOWN = ["zorvex", "quibbalt", "plimnor"]


def cli(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def start(*arguments, **streams):
    command = [sys.executable, "-m", "spacy_ncl", *map(str, arguments)]
    return subprocess.Popen(command, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"}, **streams)


def attached(store, config=None, **settings):
    linker = make_linker(**(config or {}))
    linker.use_feedback(store, **settings)
    return linker


def codes(linker, *mentions):
    return [link.code for link in linker.link(mentions)]


def queue(store, wordings, context=None):
    """Pools wordings, in this order, with the given candidates, so that no test rests on what a model doubts."""
    uncertain = {}
    for place, (text, candidates) in enumerate(wordings.items()):
        ranked = tuple(Candidate(code, "", 0.8 if rank == 0 else 0.05) for rank, code in enumerate(candidates.split()))
        link = Link(text=text, candidates=ranked, confidence=0.8, system="icd10cm", release="2027")
        uncertain[text.casefold()] = UncertainLink(link, ["low_confidence"], context, len(wordings) - place)
    with Store(store, create=True).writing() as db:
        pool(db, uncertain)


def released_files(folder):
    """What the first release wrote: feedback.db, and retrained.db with its tiny model."""
    with tarfile.open(ROOT / "tests/release/stored/5150129.tar.xz") as archive:
        wanted = [each for each in archive if re.match(r"(\./)?(feedback|retrained|model)", each.name)]
        archive.extractall(folder, wanted, filter="data")
    return folder


def give_rows(store, *rows, reviewer="Ana"):
    """Each row is a dict of cells."""
    path = store.with_name("answers.csv")
    with path.open("w", newline="", encoding="utf8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
    return cli("feedback", "import", store, path, "--reviewer", reviewer)


def exported(store, *options):
    return list(csv.DictReader(io.StringIO(cli("feedback", "export", store, *options)), delimiter="\t"))


def pending(store):
    """How often each wording was seen, in the queue's order."""
    return {row["text"]: int(row["seen"]) for row in exported(store, "--pending")}


def answered(store):
    return {row["text"]: row["code"] for row in exported(store)}


def give(store, answers, *options, reviewer="Ana"):
    path = store.with_name("answers.csv")
    with path.open("w", newline="", encoding="utf8") as file:
        csv.writer(file).writerows([("text", "code"), *answers.items()])
    return cli("feedback", "import", store, path, "--reviewer", reviewer, *options)


class Server(NamedTuple):
    process: subprocess.Popen
    address: str
    port: int
    token: str

    def request(self, method, path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"} | headers
        try:
            connection.request(method, path, body and json.dumps(body), {k: v for k, v in headers.items() if v})
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()


@contextmanager
def serving(store, *options):
    """The server's errors go to server.log, beside the store."""
    with store.with_name("server.log").open("w") as log:
        process = start("review", store, "--port", 0, *options, stdout=subprocess.PIPE, stderr=log)
    with process:
        try:
            found = next(filter(None, (re.search(r"http://127.0.0.1:(\d+)/#token=(\S+)", x) for x in process.stdout)))
            yield Server(process, found[0], int(found[1]), found[2])
        finally:
            process.terminate()


class Refused(Exception):
    pass


class Reviewer(NamedTuple):
    server: Server
    name: str

    def call(self, route, **fields):
        status, body = self.server.request("POST", f"/api/{route}", {"reviewer": self.name, **fields})
        if status != 200:
            raise Refused(json.loads(body)["error"])
        return json.loads(body)

    def next(self):
        return self.call("next")["item"]

    def act(self, kind, item, code=None, **fields):
        return self.call(kind, id=item["id"], revision=item["revision"], code=code, **fields)["item"]
