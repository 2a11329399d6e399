import numpy as np
import pytest

from dissensus.corpus.rationales import marked_tokens
from dissensus.evaluation.explanations import post_scores
from dissensus.serving.explanation import Word


def test_half_of_the_masks_mark_a_token():
    masks = {"two": [[1, 1, 0], [1, 0, 0]], "three": [[1, 1], [1, 0], [0, 0]], "none": [[1], [0], [0]]}
    found = {item: marked.tolist() for item, marked in marked_tokens(masks).items()}
    assert found == {"two": [True, True, False], "three": [True, False]}


def test_words_find_their_tokens_past_blanks_and_punctuation():
    text = " tea  (ice-cold) ! soup"
    weights = {"tea": -1.0, "ice": -2.0, "cold": 1.0, "soup": 0.1}
    words = [Word(word, text.index(word), text.index(word) + len(word), w) for word, w in weights.items()]
    marked = np.array([token in ("(ice-cold)", "soup") for token in text.split(" ")])
    (f1, chance_f1), (auprc, chance_auprc) = post_scores(text, words, marked)
    assert (f1, chance_f1, auprc) == pytest.approx((2 / 3, 2 / 9, 1))
    assert post_scores(text, [], marked) == [(0, 0), (chance_auprc, chance_auprc)]
