"""A stored curation: how it is found again, and what the later steps read from it."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from dissensus.console import say
from dissensus.corpus.corpus import SPLITS
from dissensus.corpus.dataset import Dataset, Holdout, build_dataset
from dissensus.corpus.readers import file_digests
from dissensus.errors import InputError
from dissensus.evaluation.results import CuratedCondition, CuratedCorpus
from dissensus.hashing import digest, table_digest
from dissensus.models.base import Setup
from dissensus.stats.metric import Metric
from dissensus.studies.plan import Plan
from dissensus.studies.schema import Study
from dissensus.tracking.curating import log_datasets
from dissensus.tracking.records import Run
from dissensus.tracking.store import Store


def settings_key(study: Study) -> str:
    """Covers what the study file says about curation, and nothing about the data."""
    names = {"split", "tasks", "conditions", "metadata", "juries", "text_fields"}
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
        self._serving_keys: dict[str, dict[str, str]] = {}
        self._digests: dict[tuple[str, str], str] = {}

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

    def annotators(self, *splits: str) -> pd.DataFrame | None:
        """The attributes of those who voted there."""
        if not self.summary.get("attributes"):
            return None
        return self.table("annotators", *splits).drop_duplicates("annotator")

    def classes(self, condition: str) -> tuple[str, ...]:
        return tuple(self.summary["conditions"][condition]["classes"])

    def objective(self, condition: str) -> Metric:
        return self.study.objective_of(condition, self.classes(condition))

    def holdout(self, condition: str, split: str) -> Holdout:
        """Sorted by item id."""
        items, votes = self.table("items", split), self.table("votes", split)
        truth = self.study.task_of(condition).truth(
            items, votes, self.summary["classes"], self.annotators(split)
        )
        return Holdout.of(items, truth, self.labels(condition, split)["item_id"], self.study.text_columns)

    def holdout_key(self, condition: str, split: str) -> str:
        """Covers every item of the split and its votes, whatever the condition keeps."""
        if (condition, split) not in self._digests:
            whole, setup = self.holdout(condition, split).whole, self.setup(condition)
            inputs = table_digest(whole.table[["item_id", *setup.input_columns]])
            if setup.perspectives and (cast := whole.truth.panels):
                people = pd.DataFrame(cast.attributes).reindex(
                    cast.annotators, columns=list(setup.attributes)
                )
                inputs = digest(inputs, cast.labels.tolist(), table_digest(people.reset_index()))
            self._digests[condition, split] = digest(
                inputs, whole.labels.tolist(), whole.truth.votes.counts.tolist()
            )
        return self._digests[condition, split]

    def serving_keys(self, condition: str) -> dict[str, str]:
        """An evaluation's tags for what its model is calibrated on, how it decides, and what scores it."""
        if condition not in self._serving_keys:
            known, objective = self.holdout(condition, "validation").whole, self.objective(condition)
            labels = known.table["item_id"][known.truth.rows].tolist(), known.truth.labelled.labels.tolist()
            decision = self.study.decision_among(self.classes(condition))
            rule = objective.needs == "votes", objective.pick, decision and decision.model_dump()
            scoring = [self.holdout_key(condition, split) for split in SPLITS[1:]], known.truth.ordinal
            self._serving_keys[condition] = {
                "review": digest(*labels, self.study.review.model_dump(exclude_defaults=True)),
                "serving": digest(rule, scoring, self.study.task_of(condition).threshold),
            }
        return self._serving_keys[condition]

    def serves_otherwise(self, condition: str, evaluation: Run | None) -> bool:
        """Whether its model was calibrated, or decides or abstains, otherwise than the study now says."""
        return evaluation is not None and not self.serving_keys(condition).items() <= evaluation.tags.items()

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
            text_fields=self.study.text_columns,
            cleaning=self.study.cleaning,
            columns={name: self.study.metadata[name].kind for name in settings.metadata},
            text_statistics=settings.text_statistics,
            annotators=described["annotators"],
            perspectives=settings.target == "perspectives",
            attributes=tuple(settings.attributes),
            loss=settings.loss,
            seed=self.study.seed + repeat,
            objective=self.objective(condition).name,
        )

    def outdated(self, condition: str) -> bool:
        """Whether its training labels are from crowd-kit's rules, as in curations without a `draw`."""
        return self.study.conditions[condition].train_rule != "majority" and "draw" not in self.run.tags

    def training(self, condition: str) -> Dataset:
        """Sorted by item id."""
        if self.outdated(condition):
            raise InputError(
                f"the training labels of '{condition}' are outdated. Run 'dissensus curate' again."
            )
        tables = self.labels(condition, "train"), self.table("items", "train"), self.table("votes", "train")
        task, setup, people = self.study.task_of(condition), self.setup(condition), self.annotators("train")
        return build_dataset(
            *tables, task, self.summary["classes"], setup.annotators, setup.text_fields, people
        )

    def tags(self, condition: str) -> dict[str, object]:
        """The same on every run of a condition, so that one filter lines the conditions up."""
        settings = self.study.conditions[condition]
        return {
            "condition": condition,
            "task": settings.task or "original",
            "agreement": settings.agreement,
            "target": settings.target,
            "corpus": self.summary["name"],
            "draw": self.run.tags.get("draw", ""),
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
                    self.outdated(name),
                )
                for name, described in summary["conditions"].items()
            },
            dropped=summary["dropped"],
            notes=summary["notes"],
            leak_screen=summary["leak_screen"],
            subgroups=self._subgroups(),
            annotators=self.annotators(*SPLITS),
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
    run = next(iter(store.by_use("FINISHED", step="curate", **tags)), None)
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
