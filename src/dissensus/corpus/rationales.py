"""The words that annotators marked as their reasons. A word is what `text.split(" ")` gives."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from dissensus.corpus.corpus import Corpus
from dissensus.errors import InputError

_NEVER_EXPLAINED = 0.01  # the share of a class's items that may have a rationale all the same


def marked_tokens(rationales: Mapping[str, Sequence[Sequence[int]]]) -> dict[str, np.ndarray]:
    """By item, the tokens that at least half of its masks mark. An item without any is left out."""
    merged = {item: np.mean(masks, axis=0) >= 0.5 for item, masks in rationales.items()}
    return {item: marked for item, marked in merged.items() if marked.any()}


def training_masks(corpus: Corpus, rows: pd.DataFrame) -> list[list[int]]:
    """For each of a condition's rows a 0 or 1 per word; empty where that is unknown, or not for training.

    Annotators explain some classes alone. In an item of any other class, no word is a reason.
    """
    training = rows[rows["split"] == "train"].set_index("item_id")["label"]
    marked = marked_tokens(
        {item: corpus.rationales[item] for item in training.index if item in corpus.rationales}
    )
    if not marked:
        raise InputError(f"no training item of {corpus.name} has a rationale. Remove 'rationales'.")
    explained = pd.Series(training.index.isin(list(marked)), training.index).groupby(training).mean()
    unexplained = training.index[
        training.isin(explained.index[explained < min(_NEVER_EXPLAINED, explained.max())])
    ]
    texts = corpus.items.set_index("item_id")["text"][unexplained]
    masks = {item: [0] * len(text.split(" ")) for item, text in texts.items()}
    masks |= {item: words.astype(int).tolist() for item, words in marked.items()}
    return [masks.get(item, []) for item in rows["item_id"]]
