"""Conditions: which items a model learns from, and in what form."""

from typing import Literal, Self

from pydantic import PositiveInt, model_validator

from dissensus.settings import Settings

Loss = Literal["cross-entropy", "ordinal"]


class Condition(Settings):
    task: str | None = None  # the corpus's own classes where it is left out
    agreement: Literal["unanimous", "majority", "plurality", "any"] = "majority"
    size: PositiveInt | str | None = None  # a number of items, or the condition whose size to match
    train_rule: Literal["majority", "dawid-skene", "mace"] = "majority"
    target: Literal["hard", "soft", "annotators", "perspectives"] = "hard"
    attributes: list[str] = []  # of the annotators, for the target `perspectives`
    loss: Loss = "cross-entropy"
    train_on_ties: bool = False
    min_annotator_items: PositiveInt = 50
    metadata: list[str] = []
    text_statistics: bool = False
    rationales: bool = False  # an encoder also learns which words the annotators marked

    @property
    def by_annotator(self) -> bool:
        return self.target in ("annotators", "perspectives")

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.train_on_ties and self.target == "hard" and self.train_rule == "majority":
            raise ValueError("a tie has no majority label. With 'train_on_ties', set 'target: soft'.")
        if self.agreement == "any" and self.target == "hard" and self.train_rule == "majority":
            raise ValueError("a tie has no majority label. With 'agreement: any', set 'target: soft'.")
        if self.by_annotator and self.train_rule != "majority":
            raise ValueError(f"'target: {self.target}' trains on the votes themselves. Remove 'train_rule'.")
        if self.attributes and self.target != "perspectives":
            raise ValueError("'attributes' need 'target: perspectives'. Set it, or remove them.")
        if both := set(self.attributes) & set(self.metadata):
            raise ValueError(f"'{min(both)}' cannot be both metadata and an attribute. Rename one column.")
        return self
