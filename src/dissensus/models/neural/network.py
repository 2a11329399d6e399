"""A text body, optional metadata fusion, and one output head or one per annotator."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from dissensus.models.neural.rows import Rows

Array = np.ndarray | Tensor


@dataclass(frozen=True)
class Encoded:
    """Items as the network takes them."""

    tokens: Sequence[np.ndarray]
    numbers: np.ndarray
    codes: np.ndarray
    # Per token: 1 for a reason, 0 for none, negative where unknown.
    rationale_masks: Sequence[np.ndarray] = ()

    def take(self, rows: np.ndarray) -> "Encoded":
        masks = [self.rationale_masks[row] for row in rows] if self.rationale_masks else ()
        return Encoded([self.tokens[row] for row in rows], self.numbers[rows], self.codes[rows], masks)


class Body(nn.Module):
    """Turns token sequences into one vector each."""

    width: int
    pad_id = 0
    takes_rows = False  # it has `on_rows`
    shares_rows = False  # with several sequences in a row
    weights_per_token = 0  # in the products of `layers`

    @property
    def layers(self) -> list[nn.Module]:
        """Those that gain from compiling."""
        return []

    def on_rows(self, rows: Rows[Tensor], with_tokens: bool) -> tuple[Tensor, Tensor | None]:
        """The vectors, and if asked one for each cell, without reading any value back to the host."""
        raise NotImplementedError

    def with_tokens(self, sequences: Sequence[np.ndarray]) -> tuple[Tensor, Tensor]:
        """Those vectors, and one for each token, sequence after sequence."""
        raise NotImplementedError


class Fusion(nn.Module):
    """Joins the text vector with scaled numbers and category embeddings, then applies an MLP."""

    def __init__(
        self, width: int, categories: Sequence[int], category_size: int, hidden: Sequence[int], dropout: float
    ) -> None:
        super().__init__()
        self.embeddings = nn.ModuleList(nn.Embedding(count, category_size) for count in categories)
        self.mlp = nn.Sequential()
        for before, after in pairwise([width + category_size * len(categories), *hidden]):
            self.mlp.extend([nn.Dropout(dropout), nn.Linear(before, after), nn.ReLU()])
        self.width = hidden[-1]

    def forward(self, text: Tensor, numbers: Array, codes: Array) -> Tensor:
        categories = torch.as_tensor(codes, device=text.device)
        scaled = torch.as_tensor(numbers, dtype=text.dtype, device=text.device)
        embedded = [embed(categories[:, position]) for position, embed in enumerate(self.embeddings)]
        return self.mlp(torch.cat([text, scaled, *embedded], dim=1))


class RationaleHead(nn.Module):
    """A second head, for training alone, which tells from a token's state whether annotators marked it."""

    def __init__(self, width: int, weight: float) -> None:
        super().__init__()
        self.output, self.loss_weight = nn.Linear(width, 1), weight

    def forward(self, states: Tensor, masks: Array) -> Tensor:
        """The weighted loss, summed over the tokens that are known."""
        targets = torch.as_tensor(masks, dtype=torch.float32, device=states.device)
        return self.loss_weight * nn.functional.binary_cross_entropy_with_logits(
            self.output(states)[:, 0].float(), targets.clamp(min=0), (targets >= 0).float(), reduction="sum"
        )


class Network(nn.Module):
    def __init__(
        self, body: Body, fusion: Fusion | None, heads: int, classes: int, dropout: float, alike: bool = True
    ) -> None:
        super().__init__()
        self.body, self.fusion, self.classes = body, fusion, classes
        self.rationale_head: RationaleHead | None = None
        self.annotators: nn.Module | None = None  # their parameters, during training
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear((fusion or body).width, heads * classes)
        nn.init.normal_(self.output.weight, std=0.02)
        nn.init.zeros_(self.output.bias)
        if alike:  # heads that start apart pull the body in different directions for the same vote
            self.output.weight.data = self.output.weight.data[:classes].repeat(heads, 1)

    def forward(self, batch: Encoded) -> Tensor:
        """Logits, items by heads by classes. All heads share one pass through the body."""
        return self.decide(self.body(batch.tokens).float(), batch.numbers, batch.codes)

    def with_rationale_loss(self, batch: Encoded) -> tuple[Tensor, Tensor | float]:
        if self.rationale_head is None:
            return self(batch), 0.0
        vectors, states = self.body.with_tokens(batch.tokens)
        return self.decide(vectors.float(), batch.numbers, batch.codes), self.rationale_head(
            states, np.concatenate(batch.rationale_masks)
        )

    def decide(self, vector: Tensor, numbers: Array, codes: Array) -> Tensor:
        """The logits, given the body's vectors and the metadata."""
        # Logits rounded to bf16 would give tied, coarse probabilities.
        with torch.autocast(vector.device.type, enabled=False):
            if self.fusion is not None:
                vector = self.fusion(vector, numbers, codes)
            return self.output(self.dropout(vector)).unflatten(1, (-1, self.classes))
