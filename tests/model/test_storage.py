import json
import pickle
import shutil

import numpy as np
import pytest
import spacy
from conftest import link_one, make_linker, python
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from spacy.tokens import Doc, DocBin

from spacy_ncl import NclError
from spacy_ncl import arrays as storage
from spacy_ncl.model.bundle import Bundle, locate

TEXT = "Has esrd and kidney trouble."


def pipeline(**config):
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": "DX", "pattern": text} for text in ("esrd", "kidney trouble")])
    nlp.add_pipe("ncl_linker", config=config)
    return nlp


def links(nlp):
    return [ent._.ncl for ent in nlp(TEXT).ents]


def test_a_saved_pipeline_is_whole_and_ignores_pretrained(toy_model, tmp_path):
    source = shutil.copytree(toy_model, tmp_path / "source")
    pipeline(pretrained=str(source)).to_disk(tmp_path / "saved")
    pickled = pickle.dumps(pipeline(pretrained=str(source)))
    shutil.rmtree(source)
    expected = links(pipeline(pretrained=str(toy_model)))
    loaded = spacy.load(tmp_path / "saved")
    assert links(loaded) == expected != links(pipeline())
    assert links(pipeline().from_bytes(loaded.to_bytes(), exclude=["entity_ruler"])) == expected
    assert links(pickle.loads(pickled)) == expected
    loaded.to_disk(tmp_path / "saved")
    assert links(loaded) == links(spacy.load(tmp_path / "saved")) == expected


def test_another_process_reads_pickles_and_docbins(tmp_path):
    nlp = pipeline(extension="other")
    (tmp_path / "nlp").write_bytes(pickle.dumps(nlp))
    doc = pipeline()(TEXT)
    DocBin(docs=[doc], store_user_data=True).to_disk(tmp_path / "docs")
    script = f"""
import pickle, spacy
(doc,) = spacy.tokens.DocBin().from_disk("docs").get_docs(spacy.blank("en").vocab)
print([(ent.kb_id_, ent._.ncl) for ent in doc.ents])
print([(ent.kb_id_, ent._.other) for ent in pickle.load(open("nlp", "rb"))({TEXT!r}).ents])
"""
    result = python("-c", script, cwd=tmp_path)
    assert result.stdout.splitlines() == [repr([(ent.kb_id_, ent._.ncl) for ent in doc.ents])] * 2, result.stderr


def test_links_follow_their_spans_when_docs_are_joined():
    nlp = pipeline()
    assert [ent._.ncl for ent in Doc.from_docs([nlp(TEXT), nlp(TEXT)]).ents] == links(nlp) * 2


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: data[::-1]])
@pytest.mark.parametrize("name", ["comaid.safetensors", "meta.json"])
def test_a_damaged_file_is_named(toy_model, tmp_path, name, damage):
    model = shutil.copytree(toy_model, tmp_path / "model")
    (model / name).write_bytes(damage((model / name).read_bytes()))
    with pytest.raises(NclError, match=f"{name}.*install the model again"):
        link_one(make_linker(pretrained=str(model)), "esrd")


def test_a_newer_format_and_cut_bytes_are_refused(toy_model, tmp_path):
    model = shutil.copytree(toy_model, tmp_path / "model")
    data = make_linker(pretrained=str(model)).to_bytes()
    with pytest.raises(NclError, match="cut short"):
        make_linker().from_bytes(data[:-100])
    (model / "meta.json").write_text(json.dumps(json.loads((model / "meta.json").read_text()) | {"format_version": 99}))
    with pytest.raises(NclError, match="format 99.*upgrade"):
        make_linker().from_disk(model)


def test_a_failed_write_loses_nothing(toy_model, tmp_path):
    model = shutil.copytree(toy_model, tmp_path / "model")
    with pytest.raises(TypeError):
        Bundle.read(model).replace(unwritable=object()).write(model)
    assert link_one(make_linker(pretrained=str(model)), "esrd").code == "N18.6"
    assert list(tmp_path.iterdir()) == [model]
    with pytest.raises(NclError, match="other files"):
        make_linker(pretrained=str(model)).to_disk(tmp_path)


def test_the_bundled_model_is_small_and_holds_only_bundleable_text():
    folder = locate("icd10cm")
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 40e6
    assert {path.suffix for path in folder.iterdir()} == {".safetensors", ".json", ".md"}
    sources = set(storage.unpack_lines(Bundle.read(folder)["aliases"]["sources"]))
    tabular = {"title", "category_title", "inclusion", "cross_reference"}
    assert sources == tabular | {"lexicon", "icd9_title", "ontology", "ontology_child"}


KINDS = st.sampled_from([np.uint8, np.int8, np.uint16, np.int32, np.uint32, np.int64, np.float16, np.float64])


@given(st.dictionaries(st.text("ab.", min_size=1), arrays.arrays(KINDS, arrays.array_shapes(min_side=0))))
def test_arrays_survive_bytes(stored):
    loaded = storage.arrays_from_bytes(storage.arrays_to_bytes(stored))
    assert loaded.keys() == stored.keys()
    for name, array in stored.items():
        np.testing.assert_array_equal(loaded[name], array, strict=True)


@given(st.lists(st.text(st.characters(exclude_characters="\n", exclude_categories=["Cs"]))))
def test_lines_survive_packing(lines):
    assert storage.unpack_lines(storage.pack_lines(lines)) == lines
