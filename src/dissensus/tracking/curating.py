"""What `curate` stores. Each split has its own folder, so a step can leave the test items unread."""

import json
from typing import Any

import pandas as pd

from dissensus.corpus.corpus import SPLITS, Corpus
from dissensus.corpus.curation import ConditionData
from dissensus.corpus.splitting import Split
from dissensus.hashing import digest, table_digest
from dissensus.studies.schema import Study
from dissensus.tracking.splits import ARTIFACT
from dissensus.tracking.store import Store


def store_curation(
    store: Store,
    run_id: str,
    study: Study,
    divided: Split,
    conditions: dict[str, ConditionData],
    subgroups: pd.DataFrame | None,
    facts: dict,
) -> None:
    """The items are sorted by id. `facts` go into the summary."""
    corpus = divided.corpus
    summary = {
        "name": corpus.name,
        "classes": corpus.classes,
        "simulated": corpus.simulated,
        "counted": corpus.counted,
        "dropped": corpus.dropped,
        "conditions": {name: _describe(study, name, corpus, data) for name, data in conditions.items()},
        "subgroup_columns": study.subgroups.columns if study.subgroups else [],
        "notes": divided.notes,
        "attributes": [] if corpus.annotators is None else list(corpus.annotators.columns[1:]),
        **facts,
    }
    labels = pd.concat([data.rows.assign(condition=name) for name, data in conditions.items()])
    with store.files.uploading(run_id) as folder:
        (folder / "summary.json").write_text(json.dumps(summary, indent=1))
        divided.record.to_parquet(folder / ARTIFACT, index=False)
        for split in SPLITS:
            # Items that a published split omits are kept with the training items: a condition may add them.
            items = corpus.items[corpus.items["split"].fillna("train") == split]
            votes = corpus.votes[corpus.votes["item_id"].isin(items["item_id"])]
            (folder / split).mkdir()
            for name, table in {
                "items": items,
                "votes": votes,
                "labels": labels[labels["split"] == split],
            }.items():
                table.to_parquet(folder / split / f"{name}.parquet", index=False)
            if corpus.annotators is not None:
                voters = corpus.annotators[corpus.annotators["annotator"].isin(votes["annotator"])]
                voters.to_parquet(folder / split / "annotators.parquet", index=False)
        if subgroups is not None:
            tested = corpus.items["item_id"][corpus.items["split"] == "test"]
            subgroups[subgroups["item_id"].isin(tested)].to_parquet(
                folder / "test" / "subgroups.parquet", index=False
            )

    metrics = {"items": len(corpus.items), "votes": corpus.votes["weight"].sum()}
    for name, described in summary["conditions"].items():
        metrics[f"{name} items"] = len(conditions[name].rows)
        metrics |= {f"{name} class {label}": count for label, count in described["class_counts"].items()}
        metrics |= {f"{name} dropped - {why}": count for why, count in described["dropped"].items()}
        log_datasets(store, run_id, name, described, SPLITS)
    store.log(run_id, params={f"split_{key}": value for key, value in study.split}, metrics=metrics)


def log_datasets(store: Store, run_id: str, name: str, described: dict, splits: tuple[str, ...]) -> None:
    fingerprints, sizes = described["fingerprints"], described["sizes"]
    store.log_datasets(run_id, [(f"{name}-{s}", fingerprints[s], s, sizes[s]) for s in splits])


def _describe(study: Study, name: str, corpus: Corpus, data: ConditionData) -> dict[str, Any]:
    condition = study.conditions[name]
    columns = ["item_id", "text", *corpus.text_fields, *condition.metadata]

    def inputs(items: pd.DataFrame, *more: str) -> str:
        """Copies in one part give all parts a column of groups, which must not change the others' keys."""
        grouped = "group" in items and items["group"].notna().any()
        return table_digest(items[[*columns, *more, *(["group"] if grouped else [])]])

    fingerprints = {}
    for split in SPLITS:
        rows = data.rows[data.rows["split"] == split]
        rows = rows if split == "train" else rows.drop(columns="marks", errors="ignore")
        items = corpus.items[corpus.items["item_id"].isin(rows["item_id"])]
        parts = [table_digest(rows), inputs(items)]
        if (data.annotators and split == "train") or condition.target == "perspectives":
            votes = study.task_of(name).map_votes(corpus.votes, corpus.classes)
            votes = votes[votes["item_id"].isin(rows["item_id"])]
            parts.append(table_digest(votes))
            if condition.attributes and (people := corpus.annotators) is not None:
                voters = people[people["annotator"].isin(votes["annotator"])]
                parts.append(table_digest(voters[["annotator", *condition.attributes]]))
        fingerprints[split] = digest(parts)
    held_out = corpus.items[corpus.items["split"].isin(SPLITS[1:])]
    return {
        "classes": data.classes,
        "annotators": data.annotators,
        "sizes": data.sizes,
        "class_counts": {label: int((data.rows["label"] == label).sum()) for label in data.classes},
        "dropped": data.dropped,
        "fingerprints": {**fingerprints, "held_out": inputs(held_out, "split")},
    }
