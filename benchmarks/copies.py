"""Near-copies and the split at scale, on simulated texts with planted copies, beside datasketch's MinHash."""

import argparse
import resource
import time

import numpy as np
import pandas as pd

from dissensus.corpus.copies import LEAST_SIMILARITY, Copies
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.splitting import SplitSpec, split_corpus


def simulate(size: int) -> list[str]:
    """Fifteen words by Zipf's law. The last tenth are retweets of the first, with two words changed."""
    random, planted = np.random.default_rng(0), size // 10
    weights = 1 / np.arange(1, 100_001)
    words = random.choice(len(weights), (size, 15), p=weights / weights.sum())
    kept = random.random((planted, 15)).argsort(axis=1) >= 2
    words[-planted:] = np.where(kept, words[:planted], words[-planted:])
    texts = [" ".join(f"w{word}" for word in row.tolist()) for row in words]
    return texts[:-planted] + [f"RT @user: {text}" for text in texts[-planted:]]


def with_datasketch(texts: list[str]) -> float:
    from datasketch import MinHash, MinHashLSH

    index, found, planted = MinHashLSH(LEAST_SIMILARITY, 96), 0, len(texts) // 10
    for number, sketch in enumerate(MinHash.generator((t.encode().split() for t in texts), num_perm=96)):
        found += number - len(texts) + planted in index.query(sketch)
        index.insert(number, sketch)
    return found / planted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=1_000_000)
    parser.add_argument("--peer", action="store_true", help="also time datasketch, which must be installed")
    options = parser.parse_args()
    texts, planted = simulate(options.texts), options.texts // 10
    items = pd.DataFrame({"item_id": np.arange(len(texts)).astype(str), "text": texts})
    start = time.process_time()
    clusters = Copies(items["text"]).clusters()
    found, others = (clusters[:planted] == clusters[-planted:]).mean(), clusters[:-planted]
    print(f"near-copies: {time.process_time() - start:.1f} s, {found:.1%} of the planted found, ", end="")
    print(f"{len(others) - len(set(others))} false merges")
    labels = np.random.default_rng(0).choice(["a", "b"], len(items))
    votes = items[["item_id"]].assign(annotator=None, label=labels, weight=1.0)
    start = time.process_time()
    split_corpus(Corpus("simulated", items, votes, ("a", "b")), SplitSpec())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"the whole split: {time.process_time() - start:.1f} s, {peak:.1f} GB at the peak")
    if options.peer:
        start = time.process_time()
        found = with_datasketch(texts)
        print(f"datasketch, candidates only: {time.process_time() - start:.1f} s, {found:.1%} found")


if __name__ == "__main__":
    main()
