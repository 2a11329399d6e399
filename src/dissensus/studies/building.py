"""A study applied to its corpus: the conditions, and the checks that need the data."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from dissensus.corpus.columns import as_categories, as_numbers, field_name
from dissensus.corpus.corpus import Corpus
from dissensus.corpus.curation import ConditionData, apply_condition
from dissensus.corpus.download import fetch
from dissensus.corpus.readers import read_corpus
from dissensus.corpus.subgroups import check_harmless, memberships
from dissensus.errors import InputError, listing, located, unknown
from dissensus.stats.leakage import lone_auc
from dissensus.studies.plan import Plan
from dissensus.studies.schema import Study

LEAK_AUC = 0.85


@dataclass(frozen=True)
class Built:
    conditions: dict[str, ConditionData]
    facts: dict[str, Any]  # for the curation's summary


def build(plan: Plan, corpus: Corpus) -> Built:
    """`corpus` is split already."""
    study = plan.study
    with located(plan.source):
        conditions = _build_conditions(study, corpus)
        facts = {
            "leak_screen": _screen_metadata(study, corpus, conditions),
            "jurors": _seat_juries(study, corpus, conditions),
        }
    return Built(conditions, facts)


def read_study_corpus(plan: Plan) -> tuple[Corpus, pd.DataFrame | None]:
    """The corpus in a fixed order, with the metadata that the study declares and no other; its subgroups."""
    spec = plan.study.corpus
    if spec.path is None and spec.download:
        spec = spec.model_copy(update={"path": fetch(spec.download)})
    elif spec.path is None and spec.layout != "simulated":
        raise InputError(f"the study '{plan.source}' names no data file. Give one with --data PATH.")
    corpus = read_corpus(spec)
    fields = plan.study.text_columns if plan.study.text_fields else ()
    if fields and sorted(fields) != sorted(corpus.text_fields):
        has = listing(map(field_name, corpus.text_fields)) or "only one"
        raise InputError(
            f"{plan.source}: text_fields must name each text field of {corpus.name} once, and it has {has}. "
            "Choose the fields with 'text' in the corpus block."
        )
    items = corpus.items.filter(["item_id", "text", "split", "group", *fields])
    for name, column in plan.study.metadata.items():
        with located(f"{plan.source}: metadata"):
            if name not in {*corpus.metadata_columns, *corpus.text_fields} - set(fields):
                raise InputError(unknown(f"column of {corpus.name}", name, corpus.metadata_columns))
            items[name] = (as_numbers if column.kind == "number" else as_categories)(corpus.items[name])
    votes = corpus.votes.sort_values(["item_id", "annotator", "label", "weight"], ignore_index=True)
    annotators = None if corpus.annotators is None else corpus.annotators.sort_values("annotator")
    items = items.sort_values("item_id", ignore_index=True)
    subgroups = None
    if plan.study.subgroups:
        with located(f"{plan.source}: subgroups"):
            check_harmless(plan.study.subgroups, plan.study.tasks.values(), corpus.classes)
            subgroups = memberships(corpus, plan.study.subgroups.columns)
    return replace(corpus, items=items, votes=votes, annotators=annotators, text_fields=fields), subgroups


def _build_conditions(study: Study, corpus: Corpus) -> dict[str, ConditionData]:
    built: dict[str, ConditionData] = {}
    for name, condition in sorted(study.conditions.items(), key=lambda entry: entry[1].size is not None):
        sizes = built[condition.size].sizes if isinstance(condition.size, str) else None
        with located(f"condition '{name}'"):
            built[name] = apply_condition(corpus, study.task_of(name), condition, study.split.seed, sizes)
    return {name: built[name] for name in study.conditions}


def _screen_metadata(study: Study, corpus: Corpus, conditions: dict[str, ConditionData]) -> dict[str, float]:
    """Each column's highest AUC on its own, on the training items of the conditions that use it."""
    screen: dict[str, float] = {}
    for name, data in conditions.items():
        labelled = data.rows[(data.rows["split"] == "train") & data.rows["label"].notna()]
        items = corpus.items.set_index("item_id").loc[labelled["item_id"]]
        for column in study.conditions[name].metadata:
            auc = lone_auc(items[column], pd.factorize(labelled["label"])[0])
            screen[column] = max(auc, screen.get(column, 0))
            declared = study.metadata[column]
            if (auc >= LEAK_AUC or declared.known == "annotation") and not declared.allow_leak:
                cause = "is a product of annotation" if auc < LEAK_AUC else "gives the label away"
                raise InputError(
                    f"condition '{name}': the column '{column}' {cause}: alone it has an AUC of {auc:.2f} "
                    f"on the training items. Remove it, or set 'allow_leak: true' under metadata.{column}."
                )
    return screen


def _seat_juries(study: Study, corpus: Corpus, conditions: dict[str, ConditionData]) -> dict[str, dict]:
    jurors: dict[str, dict] = {name: {} for name in conditions if study.conditions[name].by_annotator}
    if study.juries and not jurors:
        raise InputError(
            "juries need a condition with 'target: annotators' or 'target: perspectives'. "
            "Add one, or remove the juries."
        )
    for name in jurors:
        rows, votes = conditions[name].rows, corpus.votes
        voters = votes["annotator"][votes["item_id"].isin(rows["item_id"][rows["split"] == "train"])]
        known = conditions[name].annotators or sorted(voters.dropna().unique())
        for title, jury in study.juries.items():
            with located(f"juries.{title}"):
                jurors[name][title] = jury.seat(known, corpus.annotators)
    return jurors
