"""COM-AID's forward pass in NumPy, which is all that linking needs. A test holds it equal to `network.ComAid`."""

from itertools import pairwise

import numpy as np

from ..arrays import Arrays, run_starts
from .inputs import CLASS_SIZE, PAD, RARE, STOP, Decoded
from .settings import stored_settings


class Forward:
    """Sums are in double precision, as their order, and so their rounding, changes with the size of the batch."""

    def __init__(self, arrays: Arrays) -> None:
        self.settings, self._arrays = stored_settings(arrays), arrays
        self._size = len(arrays["words"])
        self._encoder, self._decoder = _Lstm(arrays, "encoder"), _Lstm(arrays, "decoder")
        self._layers = {
            name: (arrays[f"{name}.weight"].T.astype(np.float64), arrays[f"{name}.bias"].astype(np.float64))
            for name in ("composite", "gate", "classes")
            if f"{name}.weight" in arrays
        }
        # A plain softmax is one class that holds every word.
        size = CLASS_SIZE if self.settings.factored_softmax else self._size
        kind = np.float32 if self.settings.factored_softmax else np.float64
        self._output_weights: np.ndarray = arrays["output_weight"].astype(kind).reshape(-1, size, self.settings.width)
        self._output_biases = arrays["output_bias"].astype(np.float64).reshape(-1, size)

    def encode(self, titles: np.ndarray) -> np.ndarray:
        """Equation 2: the state after each word of each title (N, L)."""
        # Siblings' titles start alike. Where one starts as the title above it does, it takes that one's states.
        differs = np.ones(titles.shape, bool)
        np.logical_or.accumulate(titles[1:] != titles[:-1], 1, out=differs[1:])
        owners = np.maximum.accumulate(differs * np.arange(len(titles))[:, None])
        distinct, inverse = np.unique(titles, return_inverse=True)
        start = np.zeros((len(titles), self.settings.width))
        return self._encoder(self._embed(distinct), inverse.reshape(titles.shape), start, owners, titles != PAD)

    def decode(self, states: np.ndarray, titles: np.ndarray, ancestors: np.ndarray, queries: np.ndarray) -> Decoded:
        """Equations 4 to 9, given the encoder's `states` (B, K, L, d) and the `ancestors`' vectors (B, K, beta, d)."""
        states, ancestors = states.astype(np.float64), ancestors.astype(np.float64)
        decoded = self._run_decoder(states, titles, queries)
        parts, text, structure = [decoded], None, None
        if self.settings.text_attention:
            text = _softmax(decoded @ states.swapaxes(2, 3) + np.where(titles == PAD, -np.inf, 0)[:, :, None])
            parts.append(text @ states)
        if self.settings.structure_attention:
            structure = _softmax(decoded @ ancestors.swapaxes(2, 3))
            parts.append(structure @ ancestors)

        # From here on, a row for each word of each query that is not padding: (words, K, ...).
        query, step = (queries != PAD).nonzero()
        words = queries[query, step]
        parts = [part[query, :, step] for part in parts]
        composite = np.tanh(self._linear("composite", np.concatenate(parts, 2)), dtype=np.float32).astype(np.float64)
        found = self._generate(composite, self._own(words))
        if self.settings.copy_gate and text is not None:
            gate = self._linear("gate", np.concatenate([composite, parts[0]], 2))[..., 0]
            copied = (text[query, :, step] * (titles[query] == words[:, None, None])).sum(2)
            found = np.logaddexp(found + gate, np.log(copied + 1e-20)) - np.logaddexp(gate, 0)
        log_probabilities = np.zeros(decoded.shape[:3])
        log_probabilities[query, :, step] = found
        return Decoded(log_probabilities, text, structure)

    def _run_decoder(self, states: np.ndarray, titles: np.ndarray, queries: np.ndarray) -> np.ndarray:
        count, concepts = titles.shape[:2]
        previous = np.concatenate([np.full((count, 1), STOP), queries[:, :-1]], 1)
        distinct, inverse = np.unique(previous, return_inverse=True)
        start = states[np.arange(count)[:, None], np.arange(concepts), (titles != PAD).sum(2) - 1]
        decoded = self._decoder(
            self._embed(distinct),
            inverse.reshape(previous.shape).repeat(concepts, 0),
            start.reshape(count * concepts, -1),
            np.arange(count * concepts)[:, None].repeat(queries.shape[1], 1),
            (queries != PAD).repeat(concepts, 0),
        ).astype(np.float64)
        return decoded.reshape(count, concepts, *decoded.shape[1:])

    def _generate(self, composite: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Equation 9."""
        if not self.settings.factored_softmax:
            logits = composite.reshape(-1, composite.shape[2]) @ self._output_weights[0].T + self._output_biases[0]
            return _log_softmax_at(logits.reshape(*composite.shape[:2], -1), words)
        classes, members = np.divmod(words, CLASS_SIZE)
        # A small product for each word, whose rounding is the same in any batch.
        within = composite.astype(np.float32) @ self._output_weights[classes].swapaxes(1, 2)
        within = within + self._output_biases[classes, None]
        return _log_softmax_at(self._linear("classes", composite), classes) + _log_softmax_at(within, members)

    def _embed(self, tokens: np.ndarray) -> np.ndarray:
        vectors = self._arrays["words"][self._own(tokens)].astype(np.float64)
        if self.settings.subwords:
            vectors += self._arrays["subwords"][self._arrays["affixes"][tokens]].astype(np.float64).sum(1)
        return vectors

    def _linear(self, name: str, values: np.ndarray) -> np.ndarray:
        weight, bias = self._layers[name]
        results = values.reshape(-1, values.shape[-1]) @ weight
        results += bias
        return results.reshape(*values.shape[:-1], -1)

    def _own(self, tokens: np.ndarray) -> np.ndarray:
        return np.where(tokens < self._size, tokens, RARE)


class _Lstm:
    def __init__(self, arrays: Arrays, name: str) -> None:
        def by_gate(weights: np.ndarray) -> np.ndarray:
            # sigmoid(x) = (1 + tanh(x / 2)) / 2, so with those three gates halved, one tanh serves all four.
            enter, forget, candidate, output = np.split(weights.astype(np.float64), 4)
            return np.array([enter.T / 2, forget.T / 2, output.T / 2, candidate.T])

        self._input, self._hidden = (by_gate(arrays[f"{name}.weight_{kind}_l0"]) for kind in ("ih", "hh"))
        self._bias = (by_gate(arrays[f"{name}.bias_ih_l0"]) + by_gate(arrays[f"{name}.bias_hh_l0"]))[:, None]

    def __call__(
        self, vectors: np.ndarray, tokens: np.ndarray, start: np.ndarray, owners: np.ndarray, real: np.ndarray
    ) -> np.ndarray:
        """The states of sequences whose `tokens` are rows of `vectors`. They are zero where those are not `real`.

        At each step, `owners` names the sequence whose state it has: itself, or another with the same start.
        """
        inputs = vectors @ self._input + self._bias
        # The states that are worked out lie step after step, behind one row of zeros.
        steps, rows = (real & (owners == np.arange(len(tokens))[:, None])).T.nonzero()
        places = np.zeros(tokens.shape, np.int64)
        places[rows, steps] = np.arange(1, len(rows) + 1)
        places = np.take_along_axis(places, owners, 0)
        before, tokens = places[rows, steps - 1] * (steps > 0), tokens[rows, steps]
        states, cells = np.zeros((2, len(rows) + 1, start.shape[1]), np.float32)
        for first, last in pairwise([*run_starts(steps).tolist(), len(rows)]):
            hidden = states.take(before[first:last], 0).astype(np.float64) if first else start[rows[:last]]
            sums = hidden @ self._hidden
            sums += inputs.take(tokens[first:last], 1)
            gates = np.tanh(sums, dtype=np.float32)
            gates[:3] += 1
            gates[:3] /= 2
            enter, forget, output, candidate = gates
            cells[first + 1 : last + 1] = cell = forget * cells.take(before[first:last], 0) + enter * candidate
            states[first + 1 : last + 1] = output * np.tanh(cell)
        return states.take(places, 0)


def _softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


def _log_softmax_at(logits: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For logits (words, K, choices) and a choice for each word."""
    logits -= logits.max(2, keepdims=True)
    totals = np.exp(logits, dtype=np.float32).sum(2, dtype=np.float64)
    return logits[np.arange(len(targets)), :, targets] - np.log(totals)
