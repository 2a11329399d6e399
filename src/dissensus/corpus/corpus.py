"""The two tables that every reader produces."""

from dataclasses import dataclass, field

import pandas as pd

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Corpus:
    """Texts and the votes on them.

    `items` has a row per item: `item_id` (unique text), `text`, optionally `split` (one of SPLITS, or
    null where the published split omits the item) and `group` (text), then metadata under its own names.

    `votes` has `item_id`, `annotator` (null if unknown), `label` and `weight`. The weight is 1 for one
    person's vote, and the number of votes where a file holds counts. Where a file holds shares without a
    vote count, it is the share and `counted` is false. Every item has a vote.
    """

    name: str
    items: pd.DataFrame
    votes: pd.DataFrame
    classes: tuple[str, ...]
    ordinal: bool = False  # the classes are in the order of a scale
    counted: bool = True
    simulated: bool = False
    annotators: pd.DataFrame | None = None  # `annotator`, then one column per attribute
    rationales: dict[str, list[list[int]]] = field(default_factory=dict)  # item id to 0/1 token masks
    dropped: dict[str, int] = field(default_factory=dict)  # what was left out and why, to how many
    own_ids: bool = True  # false where the files have no ids, and the items are numbered as they come

    @property
    def has_annotators(self) -> bool:
        return bool(self.votes["annotator"].notna().any())

    @property
    def metadata_columns(self) -> list[str]:
        return [name for name in self.items.columns if name not in ("item_id", "text", "split", "group")]
