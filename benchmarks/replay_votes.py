"""Replay a corpus's votes: buy them in rounds, by `queue votes`, evenly, and by cleanlab's ActiveLab.

Each item's votes are shuffled, and it starts with one. A round buys a vote for a tenth of the items, and an
item's label is the most-voted class of what was bought; a tie earns its share. The truth is the most-voted
class of the votes that are not for sale or, where items have few votes, of all.
"""

import argparse
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass

import numpy as np
import pandas as pd
from harness import print_head, print_row
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import dissensus
from dissensus.queueing.belief import Belief, Votes
from dissensus.queueing.votes import Standing

ROUNDS_PER_VOTE = 10
DICES = {
    "text": ["instance.user_prompt", "instance.response"],
    "item": "id",
    "vote_list": "annotations.safety.individual_human_scores",
}
# The file, how to read it, the most votes on sale, whether they count for the truth, and the budgets
CORPORA = {
    "dices": ("dices/dices_990.json.xz", DICES, 30, False, (3, 5, 7)),
    "hatexplain": ("hatexplain/dataset.json", {}, 3, True, (1.5, 2)),
    "csc": ("lewidi/csc", {}, 6, True, (2, 3)),
}


@dataclass
class Market:
    """`labels` and `annotators` are (items, votes on sale), with -1 where there is none."""

    labels: np.ndarray
    annotators: np.ndarray
    truth: np.ndarray
    features: object

    def bought(self, taken: np.ndarray) -> Votes:
        item, place = np.nonzero((np.arange(self.labels.shape[1]) < taken[:, None]) & (self.labels >= 0))
        chosen = self.annotators[item, place], self.labels[item, place]
        return Votes(item, *chosen, np.ones(len(item)), self.truth.shape)

    @property
    def stock(self) -> np.ndarray:
        return (self.labels >= 0).sum(axis=1)

    def scores(self, taken: np.ndarray) -> list[float]:
        """Accuracy, macro F1, and the recall of the rarest class that is the truth of 1% of the items."""
        given, sizes = leaders(self.bought(taken).tally()), self.truth.sum(axis=0)
        hits, common = (given * self.truth).sum(axis=0), sizes >= len(given) / 100
        f1 = 2 * hits[common] / (given.sum(axis=0) + sizes)[common]
        return [hits.sum() / len(given), f1.mean(), (hits[common] / sizes[common])[sizes[common].argmin()]]

    def probabilities(self, taken: np.ndarray) -> np.ndarray:
        """Of a logistic regression on the bought votes, out of five folds."""
        counts = self.bought(taken).tally()
        rows, labels = np.nonzero(counts)
        weights, found = counts[rows, labels] / counts.sum(axis=1)[rows], np.full(counts.shape, 1e-6)
        for fold in range(5):
            learnt = rows % 5 != fold
            model = LogisticRegression(max_iter=200, tol=1e-3)
            model.fit(self.features[rows[learnt]], labels[learnt], weights[learnt])
            found[fold::5, model.classes_] += model.predict_proba(self.features[fold::5])
        return found / found.sum(axis=1, keepdims=True)


def leaders(counts: np.ndarray) -> np.ndarray:
    top = counts == counts.max(axis=1, keepdims=True)
    return top / top.sum(axis=1, keepdims=True)


def queue(market: Market, taken: np.ndarray, size: int, probabilities: np.ndarray | None) -> np.ndarray:
    belief = Belief.fit(market.bought(taken), probabilities)
    return Standing.of(belief).within(market.stock - taken).buy(size)[0]


def activelab(market: Market, taken: np.ndarray, size: int, probabilities: np.ndarray | None) -> np.ndarray:
    """Where annotators are unknown, an item's first vote is the first annotator's, and so on."""
    from cleanlab.multiannotator import get_active_learning_scores

    votes = market.bought(taken)
    who = (
        votes.annotator
        if votes.annotator.max() >= 0
        else pd.Series(votes.item).groupby(votes.item).cumcount()
    )
    columns = pd.factorize(who)[0]
    table = np.full((len(taken), columns.max() + 1), np.nan)
    table[votes.item, columns] = votes.label
    with warnings.catch_warnings(action="ignore"), redirect_stdout(None):
        scores = get_active_learning_scores(table, probabilities)[0]
    order = np.argsort(scores, kind="stable")
    return order[(taken < market.stock)[order]][:size]


def evenly(market: Market, taken: np.ndarray, size: int, probabilities: np.ndarray | None) -> np.ndarray:
    order = np.argsort(taken, kind="stable")
    return order[(taken < market.stock)[order]][:size]


RULES = {
    "evenly": (evenly, False),
    "queue": (queue, False),
    "queue, with a model": (queue, True),
    "ActiveLab, with that model": (activelab, True),
}


def replay(market: Market, rule: Callable, reads: bool, budgets: tuple[float, ...]) -> list[list[float]]:
    taken, found, probabilities = np.ones(len(market.truth), int), [], None
    for done in range(round((max(budgets) - 1) * ROUNDS_PER_VOTE)):
        if reads and done % 5 == 0:
            probabilities = market.probabilities(taken)
        due = 1 + (done + 1) / ROUNDS_PER_VOTE
        np.add.at(taken, rule(market, taken, round(due * len(taken)) - taken.sum(), probabilities), 1)
        if np.isclose(due, budgets).any():
            found.append([taken.mean(), *market.scores(taken)])
    return found


def markets(folder: str, name: str, shuffles: int, most_items: int) -> list[Market]:
    path, options, on_sale, sold_count, _ = CORPORA[name]
    corpus = dissensus.read_corpus(f"{folder}/{path}", **options)
    votes, found = Votes.of(corpus), []
    features = TfidfVectorizer(min_df=2, sublinear_tf=True).fit_transform(corpus.items["text"])
    for seed in range(shuffles):
        random = np.random.default_rng(seed)
        order, rows = random.permutation(len(votes.item)), random.permutation(votes.shape[0])[:most_items]
        item = votes.item[order]
        place = pd.Series(item).groupby(item).cumcount().to_numpy()
        labels, annotators = np.full((2, votes.shape[0], max(on_sale, place.max() + 1)), -1)
        labels[item, place], annotators[item, place] = votes.label[order], votes.annotator[order]
        judging = labels[rows, 0 if sold_count else on_sale :]
        truth = leaders((judging[:, :, None] == np.arange(votes.shape[1])).sum(axis=1))
        found.append(Market(labels[rows, :on_sale], annotators[rows, :on_sale], truth, features[rows]))
    return found


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("folder", help="with " + ", ".join(entry[0] for entry in CORPORA.values()))
    options.add_argument("corpus", choices=CORPORA)
    options.add_argument("--shuffles", type=int, default=20)
    options.add_argument("--items", type=int, default=4000, help="the most items of a shuffle")
    options.add_argument("--rules", type=int, nargs="+", default=range(len(RULES)), help="only these, from 0")
    given = options.parse_args()
    shuffled, budgets = (
        markets(given.folder, given.corpus, given.shuffles, given.items),
        CORPORA[given.corpus][-1],
    )
    steps = [
        np.minimum(count, market.stock)
        for market in shuffled
        for count in range(1, market.labels.shape[1] + 1)
    ]
    each = len(steps) // len(shuffled)
    even = np.array(
        [[taken.mean(), shuffled[index // each].scores(taken)[0]] for index, taken in enumerate(steps)]
    )
    spent, reached = even.reshape(len(shuffled), each, 2).mean(axis=0).T
    print_head(
        "Rule",
        "Votes per item",
        "Accuracy",
        "Its SE",
        "Worth in even votes",
        "Macro F1",
        "Rarest class's recall",
    )
    for name, (rule, reads) in (list(RULES.items())[number] for number in given.rules):
        runs = np.array([replay(market, rule, reads, budgets) for market in shuffled])
        errors = runs[:, :, 1].std(axis=0, ddof=1) / np.sqrt(len(runs))
        for (votes, accuracy, f1, recall), error in zip(runs.mean(axis=0), errors, strict=True):
            worth = np.interp(accuracy, np.maximum.accumulate(reached), spent)
            print_row(
                name,
                f"{votes:.1f}",
                f"{accuracy:.3f}",
                f"{error:.3f}",
                f"{worth:.1f}",
                f"{f1:.3f}",
                f"{recall:.3f}",
            )


if __name__ == "__main__":
    main()
