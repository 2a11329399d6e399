import pandas as pd
import pytest

from dissensus.corpus.corpus import Corpus


def corpus_of(ballots, classes="abc", items=None, **options):
    """One item per ballot: a string with a letter per anonymous vote, or a mapping of annotator to label."""
    ids = [f"item-{number}" for number in range(len(ballots))]
    votes = [
        (item_id, annotator, label, 1.0)
        for item_id, ballot in zip(ids, ballots, strict=True)
        for annotator, label in (ballot.items() if isinstance(ballot, dict) else ((None, c) for c in ballot))
    ]
    table = pd.DataFrame(
        {"item_id": ids, "text": [f"sentence {n}" for n in range(len(ids))], **(items or {})}
    )
    votes = pd.DataFrame(votes, columns=["item_id", "annotator", "label", "weight"])
    return Corpus("Invented", table, votes, tuple(classes), **options)


@pytest.fixture(scope="session")
def make_corpus():
    return corpus_of
