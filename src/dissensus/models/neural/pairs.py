"""A text in its context as one sequence. Each token carries its segment, so every layout of a batch does."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from torch import Tensor

JUDGED = 1 << 32  # added to the id of each token of the second segment


def embedding_inputs(ids: Tensor, config: Any) -> dict[str, Tensor]:
    """The token ids and, for a model that has them, the segment ids."""
    tokens, kinds = {"input_ids": ids % JUDGED}, getattr(config, "type_vocab_size", 0)
    return tokens | {"token_type_ids": (ids // JUDGED).clamp(max=kinds - 1)} if kinds else tokens


class PairTemplate(NamedTuple):
    """The special tokens that a tokeniser puts around a pair."""

    before: list[int]
    between: list[int]
    after: list[int]

    @classmethod
    def of(cls, tokenizer: Any) -> Self:
        found = tokenizer("a", "a", return_special_tokens_mask=True)
        ids, own = found["input_ids"], np.flatnonzero(np.array(found["special_tokens_mask"]) == 0)
        between = [ids[place] for place in range(own[0], own[-1]) if place not in own]
        if not between and tokenizer.eos_token_id is not None:  # as GPT-2, which never saw a pair
            between = [tokenizer.eos_token_id]
        return cls(ids[: own[0]], between, ids[own[-1] + 1 :])

    def join(self, fields: Sequence[list[int]]) -> np.ndarray:
        """The last field is the second segment. Those before it are turns of the first."""
        turns = [token for turn in fields[:-1] if turn for token in (*turn, *self.between)]
        first, second = [*self.before, *(turns or self.between)], [*fields[-1], *self.after]
        return np.array([*first, *(token + JUDGED for token in second)] or [0], np.int64)

    def spare_judged(self, ids: np.ndarray, length: int) -> np.ndarray:
        """Without as much of the context's start as keeps it from fitting."""
        context = int((ids < JUDGED).sum()) - len(self.before) - len(self.between)
        excess = min(len(ids) - length, context)
        return ids if excess <= 0 else np.delete(ids, slice(len(self.before), len(self.before) + excess))
