"""Replay Davidson's tweets as an unlabelled pool: `queue new` against random picks.

Each seed holds out a fifth of the tweets for testing, copies together, and 1,000 for calibration. Both arms
start from the same 250 random tweets and add 250 a round. The model is the default `lr` with balanced class
weights, but for a vocabulary that is learnt once, from the unlabelled texts.
"""

import argparse

import numpy as np
import pandas as pd
from harness import print_head, print_row
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import dissensus
from dissensus.corpus.copies import Copies
from dissensus.corpus.tally import tally
from dissensus.corpus.text import clean
from dissensus.models.features.tfidf import Tfidf, TfidfSettings
from dissensus.queueing.new import choose, usefulness
from dissensus.stats.calibration import Calibration

ROUND, LABELS, CALIBRATION = 250, 4000, 1000
SHORTLIST = 2500  # of the most useful, to save time


def curve(
    texts: pd.Series, features, labels: np.ndarray, clusters: np.ndarray, seed: int, queued: bool
) -> list:
    random = np.random.default_rng(seed)
    order = np.argsort(random.permutation(len(texts))[clusters], kind="stable")
    test, known, taken, pool = np.split(
        order, len(order) // 5 + np.array([0, CALIBRATION, CALIBRATION + ROUND])
    )
    scores = []
    while True:
        model = LogisticRegression(C=3, class_weight="balanced", tol=1e-3).fit(features[taken], labels[taken])
        answers = model.predict(features[test])
        scores.append([f1_score(labels[test], answers, average="macro"), (labels[taken] == 0).mean()])
        if len(taken) >= LABELS:
            return scores
        picks = random.permutation(len(pool))[:ROUND]
        if queued:
            calibration = Calibration.fit(np.eye(3)[labels[known]], model.predict_proba(features[known]))
            values = usefulness(calibration(model.predict_proba(features[pool])), np.bincount(labels[known]))[
                0
            ]
            best = np.argsort(-values)[:SHORTLIST]
            corpus = texts.iloc[np.r_[test, known, taken]]
            picks = best[choose(texts.iloc[pool[best]], values[best], corpus, ROUND)[0]]
        taken, pool = np.r_[taken, pool[picks]], np.delete(pool, picks)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", help="Davidson's labeled_data.csv")
    options.add_argument("--seeds", type=int, default=5)
    given = options.parse_args()
    corpus = dissensus.read_corpus(
        given.data, text="tweet", counts=["hate_speech", "offensive_language", "neither"]
    )
    texts, labels = (
        corpus.items["text"],
        tally(corpus.votes, corpus.items["item_id"], corpus.classes).plurality,
    )
    cleaned = [clean(text, "light") for text in texts]
    features = Tfidf.learn(cleaned, TfidfSettings(character_terms=50_000)).transform(cleaned)
    clusters = Copies(texts).clusters()
    arms = [
        [curve(texts, features, labels, clusters, seed, queued) for seed in range(given.seeds)]
        for queued in (0, 1)
    ]
    at_random, queued = np.array(arms)
    sizes = np.arange(ROUND, LABELS + 1, ROUND)
    print_head("Labels", "Macro F1, random", "Macro F1, queued", "Hate speech, random", "Hate speech, queued")
    for size, plain, picked in zip(sizes, at_random.mean(axis=0), queued.mean(axis=0), strict=True):
        print_row(f"{size:,}", f"{plain[0]:.3f}", f"{picked[0]:.3f}", f"{plain[1]:.1%}", f"{picked[1]:.1%}")

    def needed(own: np.ndarray, goal: float) -> str:
        return f"{sizes[own >= goal][0]:,}" if (own >= goal).any() else f"over {LABELS:,}"

    print(
        "Labels to reach random picks' 4,000:",
        needed(queued[..., 0].mean(axis=0), at_random[:, -1, 0].mean()),
    )
    print("By seed:", "; ".join(map(needed, queued[..., 0], at_random[:, -1, 0])))


if __name__ == "__main__":
    main()
