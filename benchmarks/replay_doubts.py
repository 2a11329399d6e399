"""Plant slips among a corpus's votes, and count how many `queue doubts` and cleanlab rank first.

3% of the votes go to another class at random. Where annotators are known, the busiest is made strict: half
of their votes for the mildest class go to the next. Both tools get the same cross-validated probabilities.
Precision is among as many votes as were flipped. The corpus's own slips count as misses for both.
"""

import argparse
import warnings
from contextlib import redirect_stdout
from dataclasses import replace

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_label_quality_multiannotator
from cleanlab.rank import get_label_quality_scores
from harness import print_head, print_row

import dissensus
from dissensus.corpus.corpus import Corpus
from dissensus.queueing.belief import Votes
from dissensus.queueing.cross_validation import cross_validated
from dissensus.queueing.doubts import find_doubts
from dissensus.studies.plan import make_plan

FLIPS = 0.03
DAVIDSON = {"text": "tweet", "counts": ["neither", "offensive_language", "hate_speech"]}
# The file, how to read it, and the most votes that an item keeps
CORPORA = {
    "HateXplain": ("hatexplain/dataset.json", {}, 3),
    "HateXplain, one vote an item": ("hatexplain/dataset.json", {}, 1),
    "Davidson": ("davidson/labeled_data.csv", DAVIDSON, 9),
}


def planted(corpus: Corpus, most_votes: int, size: int, seed: int) -> Corpus:
    random, classes = np.random.default_rng(seed), len(corpus.classes)
    items = corpus.items.sample(size, random_state=random, ignore_index=True).assign(split="train")
    votes = corpus.votes[corpus.votes["item_id"].isin(items["item_id"])]
    votes = votes.loc[votes.index.repeat(votes["weight"])].sample(frac=1, random_state=random)
    votes = votes.groupby("item_id").head(most_votes).reset_index(drop=True)
    codes, busiest = pd.Index(corpus.classes).get_indexer(votes["label"]), votes["annotator"].mode().head(1)
    own = votes["annotator"].isin(busiest).to_numpy()
    strict = own & (codes == 0) & (random.random(len(votes)) < 0.5)
    flipped = ~own & (random.random(len(votes)) < FLIPS)
    codes = (codes + strict + flipped * random.integers(1, classes, len(votes))) % classes
    votes = votes.assign(label=np.array(corpus.classes)[codes], weight=1.0, flipped=flipped, strict=strict)
    return replace(corpus, items=items, votes=votes)


def ours(corpus: Corpus, probabilities: np.ndarray | None) -> pd.DataFrame:
    """A doubt about a whole item stands for all its votes for that label. A vote ranks once, at its best."""
    found = find_doubts(corpus, probabilities)
    found = found.assign(item_id=corpus.items["item_id"].to_numpy()[found["item"]], label=found["vote"])
    votes = corpus.votes.fillna({"annotator": ""}).reset_index(names="row")
    found = found.merge(votes, on=["item_id", "label"], suffixes=("_", ""))
    return found.query("annotator_ == annotator or annotator_ == ''").drop_duplicates("row")


def cleanlabs(corpus: Corpus, probabilities: np.ndarray) -> pd.DataFrame:
    votes = Votes.of(corpus)
    if len(votes.item) == len(corpus.items):
        quality = get_label_quality_scores(votes.label, probabilities[votes.item])
    else:
        who = votes.annotator if corpus.has_annotators else corpus.votes.groupby("item_id").cumcount()
        table = np.full((len(corpus.items), who.max() + 1), np.nan)
        table[votes.item, who] = votes.label
        with warnings.catch_warnings(action="ignore"), redirect_stdout(None):
            found = get_label_quality_multiannotator(table, probabilities, return_annotator_stats=False)
        quality = found["detailed_label_quality"].to_numpy()[votes.item, who]
    return corpus.votes.iloc[np.argsort(quality, kind="stable")]


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("folder", help="with hatexplain/dataset.json and davidson/labeled_data.csv")
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument("--items", type=int, default=5000)
    given = options.parse_args()
    plan = make_plan("best")  # for the default `lr`
    plan = replace(plan, study=plan.study.model_copy(update={"cleaning": "light"}))
    print_head("Corpus", "Ranked by", "Flips", "Precision", "Its range", "Strict votes among those")
    for name, (path, reading, most_votes) in CORPORA.items():
        whole, found = dissensus.read_corpus(f"{given.folder}/{path}", **reading), {}
        for seed in range(given.seeds):
            corpus = planted(whole, most_votes, given.items, seed)
            probabilities, flips = cross_validated(plan, corpus, "lr"), corpus.votes["flipped"].sum()
            for tool, ranking in {
                "queue doubts": ours(corpus, probabilities),
                "queue doubts, as on held-out items": ours(corpus, None),
                "cleanlab": cleanlabs(corpus, probabilities),
            }.items():
                first = ranking.head(flips)
                row = (
                    flips,
                    first["flipped"].sum() / flips,
                    first["strict"].sum(),
                    corpus.votes["strict"].sum(),
                )
                found.setdefault(tool, []).append(row)
        for tool, rows in found.items():
            (flips, precision, strict, all_strict), each = np.mean(rows, axis=0), np.array(rows)[:, 1]
            spread = f"{each.min():.2f} to {each.max():.2f}"
            print_row(
                name, tool, f"{flips:.0f}", f"{precision:.2f}", spread, f"{strict:.0f} of {all_strict:.0f}"
            )


if __name__ == "__main__":
    main()
