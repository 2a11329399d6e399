"""1,000 bootstrap resamples of weighted F1 and AUC, beside a loop over scikit-learn's metrics.

    python benchmarks/resampling.py --data dataset.json

The probabilities are those of a logistic regression on a fifth of the corpus that it has not seen.
"""

import argparse
import time

import numpy as np
from harness import print_head, print_row, survey
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.pipeline import make_pipeline

from dissensus.stats.metric import Scored
from dissensus.stats.metrics import metrics_for
from dissensus.stats.predictions import Predictions
from dissensus.stats.truth import Truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", default="", help="a corpus; HateXplain is downloaded if it is left out")
    posts, _ = survey(parser.parse_args().data)
    size = len(posts.texts) // 5
    model = make_pipeline(TfidfVectorizer(), LogisticRegression(max_iter=1_000))
    probabilities = model.fit(posts.texts[size:], posts.labels[size:]).predict_proba(posts.texts[:size])
    labels, predicted = np.array(posts.labels[:size]), probabilities.argmax(axis=1)

    started = time.perf_counter()
    scored = Scored(Truth.of(labels, posts.classes), Predictions.of(probabilities, posts.classes))
    ours = [metrics_for(posts.classes)[name].draws(scored) for name in ("f1_weighted", "auc")]
    our_seconds = time.perf_counter() - started

    resamples = [
        np.arange(size).repeat(counts) for counts in np.hstack(list(scored.truth.bootstrap.weights())).T[1:]
    ]
    scores = probabilities if probabilities.shape[1] > 2 else probabilities[:, 1]
    started = time.perf_counter()
    theirs = [
        [f1_score(labels[rows], predicted[rows], average="weighted") for rows in resamples],
        [roc_auc_score(labels[rows], scores[rows], multi_class="ovr") for rows in resamples],
    ]
    seconds = time.perf_counter() - started
    largest = np.abs(np.array(ours)[:, 1:] - theirs).max()
    print_head("Items", "Dissensus, drawing included", "scikit-learn", "Ratio", "Largest difference")
    print_row(
        f"{size:,}",
        f"{our_seconds:.3f} s",
        f"{seconds:.1f} s",
        f"{seconds / our_seconds:.0f}x",
        f"{largest:.0e}",
    )


if __name__ == "__main__":
    main()
