"""HateXplain (Mathew et al. 2021): JSON keyed by post id, with the official split beside it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers.assembly import assemble
from dissensus.corpus.readers.formats.json_files import load_document
from dissensus.corpus.readers.layouts.long import long_ballots
from dissensus.corpus.readers.records import Row, records_table
from dissensus.corpus.readers.sources import Source
from dissensus.corpus.readers.spelling import SPLIT_NAMES
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError

SPLIT_FILE = "post_id_divisions.json"
KEYS = {"post_tokens", "annotators"}
CLASSES = ("normal", "offensive", "hatespeech")
_SHAPE = "a HateXplain post, with 'post_tokens' and 'annotators' that each have 'label' and 'annotator_id'"


def read_hatexplain(sources: Sequence[Source], spec: CorpusSpec) -> Corpus:
    splits = _official_split(sources[0].path.with_name(SPLIT_FILE), spec)
    rationales: dict[str, list[list[int]]] = {}
    texts: dict[str, str] = {}
    misfits = 0

    def rows_of(post: dict[str, Any], source: Source) -> list[Row]:
        nonlocal misfits
        post_id, tokens, votes = post.get("post_id") or post["id"], post["post_tokens"], post["annotators"]
        texts[post_id] = _text(post)
        masks = post.get("rationales") or []
        if fitting := [[int(float(mark)) for mark in mask] for mask in masks if len(mask) == len(tokens)]:
            rationales[post_id] = fitting
        misfits += len(masks) - len(fitting)
        item = {
            "id": post_id,
            "text": texts[post_id],
            "split": splits.get(post_id),
            **_derived_metadata(post_id, votes),
        }
        return [{**item, "annotator": v["annotator_id"], "label": v["label"]} for v in votes] or [item]

    table = records_table(sources, spec, _SHAPE, rows_of)
    columns = {"text": "text", "item": "id", "annotator": "annotator", "label": "label", "ordinal": True}
    spec = spec.model_copy(
        update={
            **columns,
            "blank_split": spec.blank_split or "omit",
            "classes": spec.classes or list(CLASSES),
        }
    )
    table.dropped["rationale masks that do not fit their post"] += misfits
    corpus = assemble("HateXplain", table, long_ballots(table, spec), spec)
    items = corpus.items.drop(columns="source_split", errors="ignore")
    if "targets" in items:
        items["targets"] = items["targets"].astype("str").fillna("")
    # The masks count tokens, so the text keeps even the blank ones at its ends.
    items["text"] = items["item_id"].map(texts).fillna(items["text"])
    kept = {post_id: rationales[post_id] for post_id in items["item_id"] if post_id in rationales}
    return replace(corpus, items=items, rationales=kept)


def unlabelled_row(post: dict[str, Any]) -> Row:
    """A post that is to be scored, and may lack its id and its votes."""
    post_id, votes, text = post.get("post_id") or post.get("id"), post.get("annotators"), _text(post)
    derived = _derived_metadata(post_id or "", votes or [])
    known = {"post_id": post_id, "platform": derived["platform"]} if post_id else {}
    others = {key: value for key, value in post.items() if key != "id" and not isinstance(value, list)}
    # Without votes nobody has named a target yet, which is not the same as naming none.
    return {**known, "text": text, **(derived if votes else {}), **others}


def _text(post: dict[str, Any]) -> str:
    if not isinstance(post["post_tokens"], list):
        raise TypeError("'post_tokens' is no list")
    return " ".join(post["post_tokens"])


def _derived_metadata(post_id: str, votes: list[dict[str, Any]]) -> Row:
    targets = [set(vote.get("target") or ()) - {"None"} for vote in votes]
    named = Counter(target for chosen in targets for target in chosen)
    return {
        "platform": post_id.partition("_")[2].partition("_")[0],  # a few ids end in a further _number
        "target_namers": str(sum(map(bool, targets))),
        "targets": "|".join(sorted(name for name, count in named.items() if count >= 2)),
    }


def _official_split(path: Path, spec: CorpusSpec) -> dict[str, str]:
    if not path.exists():
        return {}
    try:
        return {
            post: SPLIT_NAMES[name] for name, posts in load_document(path, spec).items() for post in posts
        }
    except (AttributeError, KeyError, TypeError):
        raise InputError(
            f"{path}: this is not HateXplain's split, which lists post ids under 'train', 'val' and 'test'. "
            "Download it again, or remove it."
        ) from None
