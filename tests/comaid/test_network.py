"""The batched network against a loop-by-loop reading of the paper."""

import itertools

import numpy as np
import pytest
import torch

from spacy_ncl.arrays import pad
from spacy_ncl.comaid import weights
from spacy_ncl.comaid.forward import Forward
from spacy_ncl.comaid.gpu import TorchForward
from spacy_ncl.comaid.inputs import PAD, STOP, Concepts, Inputs, query_tokens
from spacy_ncl.comaid.network import ComAid
from spacy_ncl.comaid.objective import Objective, loss_and_gradient
from spacy_ncl.comaid.pretraining import weave
from spacy_ncl.comaid.scoring import SHARED_WORDS, ComAidScorer
from spacy_ncl.comaid.settings import NetworkSettings
from spacy_ncl.model.bundle import Bundle, locate

TOKENS = 150
TITLES = [[5, 6, 7], [8], [9, 5, 10, 11, 12, 13, 14, 15, 16, 17, 18, 140], [20, 21]]


def random_network(**settings):
    torch.manual_seed(0)
    network = ComAid()
    network.build(NetworkSettings(width=6, **settings), torch.randint(100, (TOKENS, 3)))
    for parameter in network.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    return network.double().eval()


def softmax(values):
    weights = np.exp(values - np.max(values))
    return weights / weights.sum()


def plain_loss(network, title, ancestors, query):
    w = {name: value.numpy() for name, value in network.state_dict().items()}

    def lstm(name, word, hidden, cell):
        sums = w[f"{name}.weight_ih_l0"] @ w["words"][word] + w[f"{name}.weight_hh_l0"] @ hidden
        enter, forget, new, out = np.split(sums + w[f"{name}.bias_ih_l0"] + w[f"{name}.bias_hh_l0"], 4)
        cell = cell / (1 + np.exp(-forget)) + np.tanh(new) / (1 + np.exp(-enter))
        return np.tanh(cell) / (1 + np.exp(-out)), cell

    def encode(words):
        states, hidden, cell = [], np.zeros(6), np.zeros(6)
        for word in words:
            hidden, cell = lstm("encoder", word, hidden, cell)
            states.append(hidden)
        return states

    def attend(vectors, state):
        weights = softmax([vector @ state for vector in vectors])  # equations 5 and 7
        return sum(weight * vector for weight, vector in zip(weights, vectors, strict=True))  # 6 and 7

    states, context = encode(title), [encode(ancestor)[-1] for ancestor in ancestors]
    state, cell, previous, loss = states[-1], np.zeros(6), STOP, 0.0
    for word in query:
        state, cell = lstm("decoder", previous, state, cell)
        parts = [state]
        if network.settings.text_attention:
            parts.append(attend(states, state))
        if network.settings.structure_attention:
            parts.append(attend(context, state))
        composite = np.tanh(w["composite.weight"] @ np.concatenate(parts) + w["composite.bias"])  # 8
        loss -= np.log(softmax(w["output_weight"] @ composite + w["output_bias"])[word])  # 9
        previous = word
    return loss


@pytest.mark.parametrize(("text", "structure"), list(itertools.product([True, False], repeat=2)))
def test_batched_losses_equal_the_equations(text, structure):
    network = random_network(text_attention=text, structure_attention=structure)
    concepts, ancestors = [[0, 2], [1, 2]], [[[1, 3], [3, 3]], [[2, 0], [0, 1]]]
    queries = [[5, 30, 31, 6, STOP], [140, STOP]]
    inputs = Inputs(*map(torch.tensor, (pad(TITLES, PAD), concepts, ancestors, pad(queries, PAD))))
    expected = [
        [plain_loss(network, TITLES[c], [TITLES[a] for a in path], query) for c, path in zip(row, paths, strict=True)]
        for row, paths, query in zip(concepts, ancestors, queries, strict=True)
    ]
    np.testing.assert_allclose(network(inputs).detach().numpy(), expected, rtol=1e-9)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"text_attention": False},
        {"structure_attention": False, "vocabulary_size": 100},
        {"factored_softmax": True, "copy_gate": True, "subwords": True, "vocabulary_size": 100},
    ],
)
def test_the_numpy_forward_pass_equals_torchs(settings):
    arrays = weights.export(random_network(**settings))
    ours, torchs = Forward(arrays), TorchForward(arrays)
    titles, queries = pad(TITLES, PAD), pad([[140, STOP], [5, 30, 31, 6, STOP]], PAD)
    states = torchs.encode(titles)
    np.testing.assert_allclose(ours.encode(titles)[titles != PAD], states[titles != PAD], atol=1e-5)
    concepts, ancestors = np.array([[0, 2, 3], [1, 2, 0]]), np.random.default_rng(0).integers(4, size=(2, 3, 2))
    inputs = states[concepts], titles[concepts], states[ancestors, 0], queries
    for found, expected in zip(ours.decode(*inputs), torchs.decode(*inputs), strict=True):
        assert (found is None) == (expected is None)
        if found is not None:
            query, step = (queries != PAD).nonzero()
            np.testing.assert_allclose(found[query, :, step], expected[query, :, step], atol=1e-5)


@pytest.mark.parametrize("shared_words", SHARED_WORDS)
def test_the_bundled_models_losses_equal_torchs(shared_words, monkeypatch):
    bundle = Bundle.read(locate("icd10cm"))
    rows = np.random.default_rng(0).choice(bundle.families.rows, (40, 5))
    queries = [bundle.vocabulary.encode(Concepts(bundle).words(row)) for row in rows[:, 0]]
    ours = ComAidScorer(bundle).losses(queries, rows, shared_words)
    monkeypatch.setattr("spacy_ncl.comaid.scoring.is_on_gpu", lambda: True)
    np.testing.assert_allclose(ours, ComAidScorer(bundle).losses(queries, rows, shared_words), atol=0.005)


def test_the_factored_softmax_and_copy_gate_give_a_distribution():
    network = random_network(factored_softmax=True, copy_gate=True, subwords=True)
    with torch.no_grad():
        network.output_bias[TOKENS:] = network.output_bias[PAD] = -1e9  # Slots that no word has.
    words = torch.arange(1, TOKENS)[:, None]
    inputs = Inputs(
        torch.tensor(pad(TITLES, PAD)), torch.full_like(words, 2), torch.ones(len(words), 1, 2).long(), words
    )
    assert (-network(inputs)).exp().sum().item() == pytest.approx(1)


@pytest.mark.parametrize("columns", [1, 4])
def test_the_gradient_is_that_of_the_loss(columns):
    losses = np.random.default_rng(0).uniform(1, 4, (3, columns))
    loss, gradient = loss_and_gradient(losses)
    for cell in np.ndindex(losses.shape):
        nudged = losses.copy()
        nudged[cell] += 1e-6
        assert (loss_and_gradient(nudged)[0] - loss) / 1e-6 == pytest.approx(gradient[cell], abs=1e-4)


def test_a_short_path_repeats_its_first_level_concept(toy_model):
    bundle = Bundle.read(toy_model)
    path = Concepts(bundle).ancestors(np.array(bundle.ontology._rows["I10"]), 4)
    assert [bundle.ontology._codes[row] for row in path] == ["I10-I1A", "I00-I99", "I00-I99", "I00-I99"]


def test_concept_ids_are_woven_as_in_the_paper():
    assert (
        " ".join(weave(["protein", "deficiency", "anemia"], "D53.0")) == "D53.0 protein D53.0 deficiency D53.0 anemia"
    )


def test_cached_encodings_and_shared_word_removal(toy_model):
    bundle = Bundle.read(toy_model)
    scorer, encode = ComAidScorer(bundle), bundle.vocabulary.encode
    rows = np.array([[bundle.ontology._rows[code] for code in ("D50.9", "N20.0")]])
    query = encode(["chronic", "iron", "anemia"])
    whole = scorer.losses([query], rows)
    inputs = scorer.concepts.inputs(rows, query_tokens([query]), 2)
    direct = weights.restore(ComAid(), bundle["comaid"])(Inputs(*map(torch.from_numpy, inputs)))
    np.testing.assert_allclose(whole, direct.detach().numpy(), atol=0.02)

    removed = scorer.losses([query], rows, "remove_from_query")[0]
    assert removed == pytest.approx([scorer.losses([encode(["chronic"])], rows)[0, 0], whole[0, 1]])
    skipped = scorer.losses([query], rows, "skip_loss")[0]
    assert skipped[0] < whole[0, 0] and skipped[1] == pytest.approx(whole[0, 1])
    both = scorer.losses([query], rows, "remove_from_both")[0]
    assert both[0] != pytest.approx(removed[0]) and both[1] == pytest.approx(whole[0, 1], abs=0.02)
    assert np.isfinite(scorer.losses([encode(["anemia"])], rows, "remove_from_query")).all()


def test_thinning_out_easy_mentions_keeps_every_hard_one(linker):
    easy, mislabelled = ("hypokalemia", ["E87.6"]), ("hypokalemia", ["J45.909"])
    bundle = linker._slot.bundle
    for share, rows in ((1.0, 10), (0.25, 4)):
        inputs = Objective(bundle, beta=2, negatives=3, easy_share=share).inputs([easy] * 8 + [mislabelled] * 2)
        assert inputs.concepts.shape == (rows, 4)
        assert (inputs.concepts[:, 0] == inputs.concepts[-1, 0]).sum() == 2
