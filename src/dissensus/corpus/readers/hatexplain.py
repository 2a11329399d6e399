"""HateXplain (Mathew et al. 2021): JSON keyed by post id, with the official split beside it."""

import json
from collections import Counter
from pathlib import Path

import pandas as pd

from dissensus.corpus.corpus import Corpus

CLASSES = ("normal", "offensive", "hatespeech")


def read_hatexplain(path: Path) -> Corpus:
    path = path / "dataset.json" if path.is_dir() else path
    posts = json.loads(path.read_bytes())
    items, votes, rationales, misfits = [], [], {}, 0
    for post_id, post in posts.items():
        targets = [set(vote.get("target", ())) - {"None"} for vote in post["annotators"]]
        named = Counter(target for chosen in targets for target in chosen)
        items.append(
            {
                "item_id": post_id,
                "text": " ".join(post["post_tokens"]),
                "platform": post_id.split("_")[1],
                "target_namers": float(sum(map(bool, targets))),
                "targets": "|".join(sorted(name for name, count in named.items() if count >= 2)),
            }
        )
        votes += [(post_id, str(vote["annotator_id"]), vote["label"], 1.0) for vote in post["annotators"]]
        masks = post.get("rationales", [])
        fitting = [mask for mask in masks if len(mask) == len(post["post_tokens"])]
        misfits += len(masks) - len(fitting)
        if fitting:
            rationales[post_id] = fitting
    table = pd.DataFrame(items)
    if (divisions := path.with_name("post_id_divisions.json")).exists():
        parts = json.loads(divisions.read_bytes())
        splits = {i: "validation" if name == "val" else name for name, ids in parts.items() for i in ids}
        table.insert(2, "split", table["item_id"].map(splits))
    return Corpus(
        "HateXplain",
        table,
        pd.DataFrame(votes, columns=["item_id", "annotator", "label", "weight"]),
        CLASSES,
        ordinal=True,
        rationales=rationales,
        dropped={"rationale masks that do not fit their post": misfits} if misfits else {},
    )
