"""Conditions: which items a model learns from, and in what form."""

from typing import Literal, Self

from pydantic import PositiveInt, model_validator

from dissensus.settings import Settings


class Condition(Settings):
    task: str | None = None  # the corpus's own classes where it is left out
    agreement: Literal["unanimous", "majority", "plurality"] = "majority"
    size: PositiveInt | str | None = None  # a number of items, or the condition whose size to match
    train_rule: Literal["majority", "dawid-skene", "mace"] = "majority"
    target: Literal["hard", "soft", "annotators"] = "hard"
    train_on_ties: bool = False
    min_annotator_items: PositiveInt = 50
    metadata: list[str] = []
    text_statistics: bool = False
    rationales: bool = False  # an encoder also learns which words the annotators marked

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.train_on_ties and self.target == "hard" and self.train_rule == "majority":
            raise ValueError("a tie has no majority label. With 'train_on_ties', set 'target: soft'.")
        if self.target == "annotators" and self.train_rule != "majority":
            raise ValueError("'target: annotators' trains on the votes themselves. Remove 'train_rule'.")
        return self
