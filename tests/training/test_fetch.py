import functools
import hashlib
import json
import os
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from toy_sources import index_files, tabular_xml, write_toy_data, write_zip

from spacy_ncl.errors import NclError
from spacy_ncl.training.bundled.fetch import _read_manifest, fetch_sources
from spacy_ncl.training.sources.cdc import read_found

WHEEL = "toy_codes-1.0-py3-none-any.whl"


def write_manifest(folder, *sources):
    path = folder / "manifest.json"
    path.write_text(json.dumps({"sources": sources}))
    return path


@pytest.fixture
def wheel_source(tmp_path, monkeypatch):
    """A wheel in a local folder, which is the only place where pip may look."""
    wheel = write_zip(
        tmp_path / "links" / WHEEL,
        {
            "toy_codes/tabular.xml": tabular_xml(),
            "toy_codes-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: toy-codes\nVersion: 1.0\n",
            "toy_codes-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "toy_codes-1.0.dist-info/RECORD": "",
        },
    )
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheel.parent))
    sha256 = hashlib.sha256(wheel.read_bytes()).hexdigest()
    return {"name": "tabular", "requirement": "toy-codes==1.0", "file": WHEEL, "sha256": sha256}


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `tmp_path/www` on the loopback interface, and lists the paths that were asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            if self.path != "/cut.zip":
                return super().do_GET()
            self.send_response(200)
            self.send_header("Content-Length", "1000")
            self.end_headers()
            return self.wfile.write(b"PK")

        def log_message(self, *args):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    write_zip(tmp_path / "www/index files.zip", index_files())
    (tmp_path / "www/moved.zip").write_text("<html>This page has moved.</html>")
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path / "www")) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{httpd.server_port}", asked
        httpd.shutdown()


@pytest.fixture
def bare_data(tmp_path):
    (tmp_path / "data/cdc").mkdir(parents=True)
    (tmp_path / "data/cdc/list.xml").write_text(tabular_xml())
    return tmp_path / "data"


def test_local_data_is_found(tmp_path, capsys):
    fetch_sources(write_toy_data(tmp_path / "data"), tmp_path / "data", tmp_path / "out")
    found = read_found(tmp_path / "out")
    assert len(found) == 11
    assert found["index"].sha256 == hashlib.sha256(Path(found["index"].path).read_bytes()).hexdigest()
    assert [path.name for path in found["labelled"].files()] == ["toy.tsv"]
    assert [path.name for path in found["test"].files()] == ["toy.tsv"]
    assert "absent" not in capsys.readouterr().out


def test_absent_sources_are_named_in_one_line(tmp_path, bare_data, capsys):
    fetch_sources(write_toy_data(tmp_path / "other"), bare_data, tmp_path / "out")
    (line,) = [line for line in capsys.readouterr().out.splitlines() if "absent" in line]
    assert "index" in line and "labelled" in line
    assert list(read_found(tmp_path / "out")) == ["tabular"]


@pytest.mark.parametrize("data", [None, Path("no/such/folder")])
def test_the_tabular_list_is_required(tmp_path, data):
    with pytest.raises(NclError, match="tabular list is required"):
        fetch_sources(write_manifest(tmp_path), data, tmp_path / "out")
    assert not (tmp_path / "out/found.json").exists()


def test_the_newest_release_wins(tmp_path, bare_data):
    write_zip(bare_data / "cdc/a.zip", {"t.xml": tabular_xml("2017"), **index_files("2017")})
    write_zip(bare_data / "cdc/b.zip", index_files("2025"))
    write_zip(bare_data / "cdc/April-update.zip", {"t.xml": tabular_xml("2026")})
    fetch_sources(write_manifest(tmp_path, {"name": "index"}), bare_data, tmp_path / "out")
    versions = {name: each.version for name, each in read_found(tmp_path / "out").items()}
    assert versions == {"tabular": "2026-04", "index": "2025"}


def test_a_damaged_local_zip_is_named(tmp_path, bare_data):
    path = write_zip(bare_data / "cdc/index.zip", index_files())
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(NclError, match="index.zip is damaged"):
        fetch_sources(write_manifest(tmp_path), bare_data, tmp_path / "out")


def test_a_damaged_wheel_is_fetched_again_and_then_reused(tmp_path, wheel_source):
    manifest, kept = write_manifest(tmp_path, wheel_source), tmp_path / "out" / WHEEL
    kept.parent.mkdir()
    kept.write_bytes(b"cut short")
    fetch_sources(manifest, None, kept.parent)
    assert kept.read_bytes() == (tmp_path / "links" / WHEEL).read_bytes()
    (tmp_path / "links" / WHEEL).unlink()
    fetch_sources(manifest, None, kept.parent)
    assert sorted(path.name for path in kept.parent.iterdir()) == ["found.json", WHEEL]


def test_a_wheel_in_the_data_needs_no_download(tmp_path, wheel_source):
    (tmp_path / "data").mkdir()
    (tmp_path / "links").rename(tmp_path / "data/pypi")
    fetch_sources(write_manifest(tmp_path, wheel_source), tmp_path / "data", tmp_path / "out")
    assert Path(read_found(tmp_path / "out")["tabular"].path).parent.name == "pypi"


def test_a_wheel_with_the_wrong_checksum_is_not_kept(tmp_path, wheel_source):
    with pytest.raises(NclError, match="checksum"):
        fetch_sources(write_manifest(tmp_path, {**wheel_source, "sha256": "0" * 64}), None, tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_a_required_wheel_that_pip_cannot_get_names_the_cure(tmp_path, wheel_source):
    (tmp_path / "links" / WHEEL).unlink()
    with pytest.raises(NclError, match="pip download --no-deps toy-codes==1.0"):
        fetch_sources(write_manifest(tmp_path, wheel_source), None, tmp_path / "out")


def test_a_url_is_downloaded_once(tmp_path, bare_data, server):
    base, asked = server
    sources = [{"name": name, "url": f"{base}/index%20files.zip"} for name in ("index", "drug_table")]
    for _ in range(2):
        fetch_sources(write_manifest(tmp_path, *sources), bare_data, tmp_path / "out")
        assert list(read_found(tmp_path / "out")) == ["tabular", "index", "drug_table"]
    assert len(asked) == 1


@pytest.mark.parametrize("name", ["missing.zip", "moved.zip", "cut.zip"])
def test_a_failed_download_is_an_absent_source(tmp_path, bare_data, server, name):
    base, asked = server
    sources = [{"name": each, "url": f"{base}/{name}"} for each in ("index", "drug_table")]
    fetch_sources(write_manifest(tmp_path, *sources), bare_data, tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["found.json"]
    assert list(read_found(tmp_path / "out")) == ["tabular"]
    assert len(asked) == 1


def test_a_download_with_the_wrong_checksum_is_not_kept(tmp_path, bare_data, server):
    source = {"name": "index", "url": f"{server[0]}/index%20files.zip", "sha256": "0" * 64}
    with pytest.raises(NclError, match="checksum"):
        fetch_sources(write_manifest(tmp_path, source), bare_data, tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    "text",
    ["{", "[]", '{"sources": [{"name": "x", "typo": 1}]}', '{"sources": [{"name": "x", "requirement": "x==1"}]}'],
)
def test_a_bad_manifest_is_named(tmp_path, text):
    (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(NclError, match="manifest.json"):
        fetch_sources(tmp_path / "manifest.json", None, tmp_path / "out")


def test_the_projects_manifest_pins_its_wheels_and_gives_terms():
    sources = _read_manifest(Path(__file__).parents[2] / "assets/sources.json")
    assert all(source.terms for source in sources)
    assert all("==" in source.requirement for source in sources if source.requirement)
