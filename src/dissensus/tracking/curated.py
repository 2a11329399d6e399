"""A stored curation: how it is found again, and what the later steps read from it."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from dissensus.console import say
from dissensus.corpus.corpus import SPLITS
from dissensus.corpus.dataset import Dataset, build_dataset
from dissensus.corpus.readers import file_digests
from dissensus.corpus.text import common_words
from dissensus.errors import InputError
from dissensus.evaluation.results import CuratedCondition, CuratedCorpus
from dissensus.hashing import digest
from dissensus.models.base import Setup
from dissensus.stats.truth import Truth
from dissensus.studies.plan import Plan
from dissensus.studies.schema import Study
from dissensus.tracking.curating import log_datasets
from dissensus.tracking.records import Run
from dissensus.tracking.store import Store


def settings_key(study: Study) -> str:
    """Covers what the study file says about curation, and nothing about the data."""
    names = {"split", "tasks", "conditions", "metadata", "juries"}
    blocks = study.model_dump(mode="json", include=names, exclude_defaults=True)
    class_orders = {name: list(task.classes) for name, task in study.tasks.items()}
    return digest(study.corpus.reading(), blocks, class_orders)


def source_key(study: Study) -> str:
    """The bytes of the corpus's files; empty where they are not named, or not at hand."""
    if not (study.corpus.files and all(path.exists() for path in study.corpus.files)):
        return ""
    return digest(file_digests(study.corpus))


@dataclass(eq=False)
class Curated:
    """A finished curation run. Tables are downloaded when they are first asked for."""

    store: Store
    study: Study
    run: Run

    def __post_init__(self) -> None:
        self._tables: dict[str, pd.DataFrame] = {}
        self._review_keys: dict[str, str] = {}
        self._known_words: dict[str, frozenset[str]] = {}

    @cached_property
    def summary(self) -> dict[str, Any]:
        with self.store.files.downloaded(self.run, "summary.json") as path:
            return json.loads(path.read_text())

    def table(self, name: str, *splits: str) -> pd.DataFrame:
        paths = [f"{split}/{name}.parquet" for split in splits]
        for path in set(paths) - set(self._tables):
            with self.store.files.downloaded(self.run, path) as local:
                self._tables[path] = pd.read_parquet(local)
        return pd.concat([self._tables[path] for path in paths], ignore_index=True)

    def labels(self, condition: str, *splits: str) -> pd.DataFrame:
        labels = self.table("labels", *splits)
        return labels[labels["condition"] == condition].reset_index(drop=True)

    def truth(self, condition: str, split: str) -> Truth:
        """Of every item of the split, by the condition's task, whatever the condition keeps."""
        items, votes = self.table("items", split), self.table("votes", split)
        return self.study.task_of(condition).truth(items, votes, self.summary["classes"])

    def review_key(self, condition: str) -> str:
        """Covers what a served model is calibrated on, and its review setting."""
        if condition not in self._review_keys:
            truth, ids = self.truth(condition, "validation"), self.table("items", "validation")["item_id"]
            spec = self.study.review.model_dump(exclude_defaults=True)
            self._review_keys[condition] = digest(
                ids[truth.rows].tolist(), truth.labelled.labels.tolist(), spec
            )
        return self._review_keys[condition]

    def known_words(self, condition: str) -> frozenset[str]:
        if condition not in self._known_words:
            self._known_words = {
                condition: common_words(self.dataset(condition, "train").texts(self.study.cleaning))
            }
        return self._known_words[condition]

    def fingerprint(self, condition: str, *parts: str) -> str:
        return digest([self.summary["conditions"][condition]["fingerprints"][part] for part in parts])

    def size(self, condition: str, split: str) -> int:
        return self.summary["conditions"][condition]["sizes"][split]

    def log_datasets(self, run_id: str, condition: str, *splits: str) -> None:
        log_datasets(self.store, run_id, condition, self.summary["conditions"][condition], splits)

    def setup(self, condition: str, repeat: int = 0) -> Setup:
        described, settings = self.summary["conditions"][condition], self.study.conditions[condition]
        return Setup(
            classes=described["classes"],
            cleaning=self.study.cleaning,
            columns={name: self.study.metadata[name].kind for name in settings.metadata},
            text_statistics=settings.text_statistics,
            annotators=described["annotators"],
            seed=self.study.seed + repeat,
        )

    def dataset(self, condition: str, split: str) -> Dataset:
        """Sorted by item id."""
        tables = self.labels(condition, split), self.table("items", split), self.table("votes", split)
        heads = self.setup(condition).annotators if split == "train" else ()
        return build_dataset(*tables, self.study.task_of(condition), self.summary["classes"], heads)

    def tags(self, condition: str) -> dict[str, object]:
        """The same on every run of a condition, so that one filter lines the conditions up."""
        settings = self.study.conditions[condition]
        return {
            "condition": condition,
            "task": settings.task or "original",
            "agreement": settings.agreement,
            "target": settings.target,
            "corpus": self.summary["name"],
            "simulated": str(self.summary["simulated"]).lower(),
            "leaking": str(self.study.leaking(condition)).lower(),
        }

    def for_report(self) -> CuratedCorpus:
        items, summary = self.table("items", *SPLITS), self.summary
        return CuratedCorpus(
            run_id=self.run.id,
            name=summary["name"],
            fingerprint=summary["fingerprint"],
            simulated=summary["simulated"],
            counted=summary["counted"],
            classes=tuple(summary["classes"]),
            items=items.filter(["item_id", "split", "group"]),
            votes=self.table("votes", *SPLITS),
            conditions={
                name: CuratedCondition(
                    tuple(described["classes"]),
                    self.labels(name, *SPLITS)[["item_id", "split", "label"]],
                    described["dropped"],
                )
                for name, described in summary["conditions"].items()
            },
            dropped=summary["dropped"],
            notes=summary["notes"],
            leak_screen=summary["leak_screen"],
            subgroups=self._subgroups(),
        )

    def _subgroups(self) -> pd.DataFrame | None:
        if self.study.subgroups is None:
            return None
        if self.summary.get("subgroup_columns") != self.study.subgroups.columns:
            say("The subgroups are left out, because they are not curated yet. 'dissensus run' adds them.")
            return None
        return self.table("subgroups", "test")


def find_curated(store: Store, plan: Plan) -> Curated:
    """The curation of the study's present settings and, if its files are at hand, of their present bytes."""
    tags = {"settings": settings_key(plan.study)}
    if source := source_key(plan.study):
        tags["source"] = source
    run = store.last_used(step="curate", **tags)
    if run is None:
        raise InputError(
            f"{store.home.folder} holds no curated data for the present data and settings of "
            f"'{plan.source}'. Run 'dissensus curate {plan.source}' first, with the same --data and --home."
        )
    curated = Curated(store, plan.study, run)
    if not source and plan.study.corpus.layout != "simulated":
        say(
            "No data file is at hand, so this uses what was curated last: "
            f"{curated.summary['name']} (run {run.id})"
        )
    return curated
