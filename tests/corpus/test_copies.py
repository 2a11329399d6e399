from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import dissensus
from dissensus.corpus.copies import Copies, copied_from
from dissensus.corpus.simulated import simulate_corpus
from dissensus.corpus.splitting import SplitSpec, split_corpus

TEXT = "the ferry to the island leaves at dawn, and nobody on the pier has bought a ticket"


def made_up(count, length=12, vocabulary=3_000, seed=0):
    words = np.random.default_rng(seed).integers(vocabulary, size=(count, length))
    return [" ".join(f"w{word}" for word in row) for row in words]


@pytest.mark.parametrize(
    ("source", "text", "copies"),
    [
        (TEXT, f"RT @skipper: {TEXT}", True),
        (TEXT, f"@a @b {TEXT.upper()}!! https://example.org/x?y=1", True),
        (TEXT, f"so true &#128514; {TEXT[:-12]}\N{HORIZONTAL ELLIPSIS}", True),
        (TEXT, TEXT.replace("dawn", "noon").replace("pier", "quay").replace("bought", "got"), True),
        (TEXT, "the bus to the coast leaves at ten, and everybody has a seat", False),
        (TEXT, " ".join(sorted(TEXT.split())), False),
        (f"{TEXT}\nwhat a pity", f"{TEXT}\nserves them right", False),
        (f"{TEXT}\nyes", f"{TEXT}\nno", False),
        (f"{TEXT}\nwhat a pity for them", f"{TEXT}\nwhat a pity for us", True),
        (f"so sad\n{TEXT}", f"so sad\n{TEXT}\nsent from my phone", True),
        (f"{TEXT}\nhttp://example.org/a", f"{TEXT} indeed\nhttp://example.org/b", True),
        ("nobody bought a ticket lol", "nobody bought a ticket wow", True),
        ("thanks", "@you Thanks! www.example.org", True),
        ("nice \N{GRINNING FACE}", "nice \N{POUTING FACE}", False),
        ("#sunny", "#rainy", False),
        ("http://example.org/a", "http://example.org/b", False),
        ("", "", True),
        ("去岛上的渡轮天一亮就开而码头上没有人买票", "转发去岛上的渡轮天一亮就开但码头上没人买票", True),
    ],
)
def test_what_counts_as_a_copy(source, text, copies):
    assert copied_from(pd.Series([source, *made_up(200)]), pd.Series([text])).tolist() == [copies]


def test_planted_families_are_found_whatever_the_order():
    random, texts = np.random.default_rng(0), []
    for source in made_up(300):
        for _ in range(4):
            words = source.split()
            for place in random.choice(12, 2, replace=False):
                words[place] = f"typo{random.integers(10**9)}"
            texts.append(" ".join(words))
    found, planted = Copies(pd.Series(texts)).clusters(), np.arange(1_200) // 4
    assert (pd.Series(planted).groupby(found).nunique() == 1).all()
    assert (pd.Series(found).groupby(planted).nunique() == 1).mean() > 0.97
    order = random.permutation(1_200)
    assert (pd.factorize(Copies(pd.Series(texts)[order]).clusters()[order.argsort()])[0] == found).all()


@pytest.mark.parametrize(
    "texts",
    [
        [
            f"Thank you for shopping with us, your order {n} has been sent to depot {n % 7}"
            for n in range(2_000)
        ],
        [" ".join(words) for words in combinations(made_up(1, 11)[0].split(), 4)],
        made_up(300, length=900, vocabulary=400),
        [f"{frame} {slots}" for frame in made_up(5, 20) for slots in made_up(300, 3, 40, len(frame))],
        simulate_corpus(2_000).items["text"].drop_duplicates(),
    ],
    ids=["template", "short", "long", "five templates", "simulated"],
)
def test_texts_that_are_only_built_alike_stay_apart(texts):
    assert len(set(Copies(pd.Series(texts)).clusters())) > 0.98 * len(texts)
    assert copied_from(pd.Series(texts)[::2], pd.Series(texts)[1::2]).mean() < 0.02


def test_a_long_chain_is_cut_into_clusters_that_can_be_dealt():
    chain = pd.Series([" ".join(f"w{start + n}" for n in range(20)) for start in range(2_000)])
    assert 20 < np.bincount(Copies(chain).clusters()).max() <= 100


def test_a_text_with_many_variants_is_traced_to_the_one_that_was_learnt():
    variants = pd.Series([f"{TEXT} {word}" for word in made_up(200, length=2)])
    assert copied_from(pd.Series([TEXT, *made_up(5_000)]), variants).all()


@pytest.mark.parametrize("name", ["csc", "mp", "convabuse"])
def test_replies_to_one_context_keep_their_published_test_set(real_data, name):
    corpus = dissensus.read_corpus(real_data / "lewidi" / name)
    kept = split_corpus(corpus, SplitSpec(source="published")).corpus.items
    assert (kept["split"] == "test").sum() > 0.85 * (corpus.items["split"] == "test").sum()
