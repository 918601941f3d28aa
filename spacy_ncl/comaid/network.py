"""The composite attentional encode-decode network (section 4.1 of the COM-AID paper), in torch for training."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .inputs import AFFIX_BUCKETS, CLASS_SIZE, FIRST_WORD, PAD, RARE, STOP, Decoded, Inputs
from .settings import NetworkSettings

_SHORT_TITLE = 9
_NEVER = -1e9


class ComAid(nn.Module):
    """Has no layers until `build`, since its sizes come from a model that is loaded on first use."""

    affixes: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.settings = NetworkSettings()
        self.is_built = False

    def build(self, settings: NetworkSettings, affixes: Tensor) -> None:
        """`affixes` has a row of hashed affixes for every token."""
        self.settings, self.is_built, width = settings, True, settings.width
        self.size = min(len(affixes), settings.vocabulary_size + FIRST_WORD)
        self.register_buffer("affixes", affixes)
        self.words = nn.Parameter(torch.empty(self.size, width))
        self.subwords = nn.Parameter(torch.zeros(AFFIX_BUCKETS, width)) if settings.subwords else None
        self.encoder = nn.LSTM(width, width, batch_first=True)
        self.decoder = nn.LSTM(width, width, batch_first=True)
        self.composite = nn.Linear(width * (1 + settings.text_attention + settings.structure_attention), width)
        self.gate = nn.Linear(2 * width, 1) if settings.copy_gate else None
        classes = -(-self.size // CLASS_SIZE)
        self.classes = nn.Linear(width, classes) if settings.factored_softmax else None
        outputs = classes * CLASS_SIZE if settings.factored_softmax else self.size
        self.output_weight = nn.Parameter(torch.zeros(outputs, width))
        self.output_bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, inputs: Inputs, dropout: float = 0.0) -> Tensor:
        """-log p(query | concept), shaped (B, K)."""
        return -self.run(inputs, dropout if self.training else 0.0).log_probabilities.sum(2)

    def run(self, inputs: Inputs, dropout: float = 0.0) -> Decoded:
        states = self.encode(inputs.titles, dropout)
        titles = inputs.titles[inputs.concepts]
        own = functional.embedding(inputs.concepts, states.flatten(1)).unflatten(2, states.shape[1:])
        ancestors = functional.embedding(inputs.ancestors, _last(states, inputs.titles))
        return self.decode(own, titles, ancestors, inputs.queries, dropout)

    def embed(self, tokens: Tensor) -> Tensor:
        distinct, inverse = tokens.unique(return_inverse=True)
        vectors = functional.embedding(self._own(distinct), self.words)
        if self.subwords is not None:
            vectors = vectors + functional.embedding(self.affixes[distinct].long(), self.subwords).sum(1)
        return functional.embedding(inverse, vectors)

    def encode(self, titles: Tensor, dropout: float = 0.0) -> Tensor:
        """Equation 2: the state after each word of each title."""
        vectors = functional.dropout(self.embed(titles), dropout)
        # Most titles are short, so only the long ones are carried through the later steps.
        states, (hidden, cell) = self.encoder(vectors[:, :_SHORT_TITLE])
        if titles.shape[1] <= _SHORT_TITLE:
            return states
        long = (titles[:, _SHORT_TITLE] != PAD).nonzero()[:, 0]
        rest = vectors.new_zeros(len(titles), titles.shape[1] - _SHORT_TITLE, vectors.shape[2])
        if len(long):
            rest[long] = self.encoder(vectors[long, _SHORT_TITLE:], (hidden[:, long], cell[:, long]))[0]
        return torch.cat([states, rest], 1)

    def decode(
        self, states: Tensor, titles: Tensor, ancestors: Tensor, queries: Tensor, dropout: float = 0.0
    ) -> Decoded:
        """Equations 4 to 9, given the encoder's `states` (B, K, L, d) and the `ancestors`' vectors (B, K, beta, d)."""
        shape = (*titles.shape[:2], queries.shape[1], -1)
        # Equation 4 as printed feeds in the word that is to be predicted; it must be the one before.
        previous = functional.pad(queries[:, :-1], (1, 0), value=STOP)
        vectors = functional.dropout(self.embed(previous), dropout)[:, None].expand(shape)
        start = _last(states.flatten(0, 1), titles.flatten(0, 1))[None]
        decoded = self.decoder(vectors.flatten(0, 1), (start, torch.zeros_like(start)))[0].reshape(shape)

        parts, text, structure = [decoded], None, None
        if self.settings.text_attention:
            text = (decoded @ states.mT).masked_fill(titles[:, :, None] == PAD, _NEVER).softmax(3)
            parts.append(text @ states)
        if self.settings.structure_attention:
            structure = (decoded @ ancestors.mT).softmax(3)
            parts.append(structure @ ancestors)
        composite = torch.tanh(self.composite(torch.cat(parts, 3)))

        log_probabilities = self._generate(composite.transpose(1, 2), self._own(queries)).transpose(1, 2)
        if self.gate is not None and text is not None:
            gate = self.gate(torch.cat([composite, decoded], 3))[..., 0]
            copied = (text * (titles[:, :, None] == queries[:, None, :, None])).sum(3)
            log_probabilities = torch.logaddexp(
                functional.logsigmoid(gate) + log_probabilities, functional.logsigmoid(-gate) + (copied + 1e-20).log()
            )
        return Decoded(log_probabilities * (queries != PAD)[:, None], text, structure)

    def _generate(self, composite: Tensor, targets: Tensor) -> Tensor:
        """Equation 9 for `composite` (B, T, K, d) and `targets` (B, T), skipping the padding."""
        real = targets != PAD
        states, targets = composite[real], targets[real]
        if self.classes is None:
            found = _pick(functional.linear(states, self.output_weight, self.output_bias), targets)
        else:
            classes = targets // CLASS_SIZE
            within = self._within_classes(states, classes)
            found = _pick(self.classes(states), classes) + _pick(within, targets % CLASS_SIZE)
        return found.new_zeros(composite.shape[:3]).index_put((real,), found)

    def _within_classes(self, states: Tensor, classes: Tensor) -> Tensor:
        """The logits of the words in each state's class. One product for each class spares copying its weights."""
        ordered, order = classes.sort(stable=True)
        used, counts = ordered.unique_consecutive(return_counts=True)
        weights = functional.embedding(used, self.output_weight.view(-1, CLASS_SIZE * states.shape[2]))
        groups = zip(states[order].split(counts.tolist()), weights.view(len(used), CLASS_SIZE, -1), strict=True)
        logits = torch.cat([functional.linear(group, weight) for group, weight in groups])[order.argsort()]
        return logits + functional.embedding(classes, self.output_bias.view(-1, CLASS_SIZE))[:, None]

    def _own(self, tokens: Tensor) -> Tensor:
        return tokens.masked_fill(tokens >= self.size, RARE)


def _last(states: Tensor, titles: Tensor) -> Tensor:
    return states[torch.arange(len(titles), device=titles.device), (titles != PAD).sum(1) - 1]


def _pick(logits: Tensor, targets: Tensor) -> Tensor:
    return logits.log_softmax(2).gather(2, targets[:, None, None].expand(-1, logits.shape[1], 1))[..., 0]
