"""Ask a champion from other data or settings about today's held-out items, once."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dissensus.console import LiveLine
from dissensus.corpus.copies import copied_from
from dissensus.corpus.corpus import SPLITS
from dissensus.errors import InputError, listing
from dissensus.evaluation.results import Incumbent
from dissensus.serving.packaging import read_mlflow_model
from dissensus.stats.predictions import Predictions
from dissensus.tracking.curated import Curated
from dissensus.tracking.evaluations import Finished, read_evaluation
from dissensus.tracking.incumbents import incumbent_tags, read_incumbent
from dissensus.tracking.learnt_texts import learnt_items
from dissensus.tracking.model_uris import downloaded_model
from dissensus.tracking.records import Run
from dissensus.tracking.registry import Version


def find_incumbent(finished: Finished, condition: str, champion: Version) -> Incumbent | None:
    """None if its own weights were evaluated anew. An InputError says why it cannot be asked."""
    curated, store, model = finished.curated, finished.curated.store, champion.tags.get("model", "")
    for outcome, run in finished.runs:
        if run.id == champion.run_id:
            own = read_evaluation(outcome, run, champion=False)
            answers = pd.concat([own.cross_fitted, own.predictions]).drop_duplicates("item_id")
            return Incumbent(condition, champion.number, model, answers, same_validation=True)
    if (reigning := store.get_if_there(champion.run_id)) is None:
        raise InputError("its run is not in this store")
    if reigning.tags.get("fit_run") in {run.tags["fit_run"] for _, run in finished.runs}:
        return None
    tags = incumbent_tags(curated, condition) | {"version": champion.number, "evaluation": reigning.id}
    if (stored := store.first(**tags)) is None:
        with LiveLine(title := f"score {condition} version {champion.number}"):
            answers = _answers(curated, condition, champion, reigning)
        about = {"model": model, "chosen_on": champion.tags.get("validation", "")}
        with (
            store.start(title, curated.tags(condition) | tags | about) as run_id,
            store.files.uploading(run_id) as folder,
        ):
            answers.to_parquet(folder / "predictions.parquet", index=False)
        stored = store.get(run_id)
    return read_incumbent(curated, stored)


def _answers(curated: Curated, condition: str, champion: Version, reigning: Run) -> pd.DataFrame:
    store, classes = curated.store, curated.classes(condition)
    if (learnt := learnt_items(store.client, reigning.id)) is None:
        draw = curated.study.split
        if draw.source == "published" or reigning.tags.get("draw") != draw.draw:
            raise InputError("the store no longer says which items it learnt")
        learnt = curated.table("items", "train")  # no item has changed its part since
    # A test item must be new to its calibration too.
    sources = {"validation": learnt[learnt["split"] != "validation"], "test": learnt}
    items = pd.concat([_unseen(curated.table("items", part), seen) for part, seen in sources.items()])
    uri = f"models:/{curated.study.registered_name(condition)}/{champion.number}"
    with downloaded_model(uri, str(store.home.folder)) as folder:
        predictor = read_mlflow_model(folder)
        if len(set(own := predictor.model.setup.classes) & set(classes)) < 2:
            raise InputError(f"it has other classes than the task ({listing(own)})")
        votes, people = (curated.table("votes", *SPLITS[1:]), curated.annotators(*SPLITS[1:]))
        truth = curated.study.task_of(condition).truth(items, votes, curated.summary["classes"], people)
        given = replace(predictor, review=None).on_votes(items, truth.panels)
    if "cross_fitted" in reigning.tags:  # its members were combined on its own validation items
        with store.files.downloaded(reigning, "cross_fitted.parquet") as path:
            fair = learnt[["item_id", "text"]].merge(pd.read_parquet(path)).drop(columns="item_id")
        table = given.to_table().assign(item_id=items["item_id"].to_numpy())
        table = pd.concat([items[["item_id", "text"]].merge(fair)[table.columns], table])
        given = Predictions.from_table(table.drop_duplicates("item_id"), items["item_id"], given.classes)
    places = pd.Index(classes).get_indexer(given.classes)
    places[places < 0] = truth.class_sizes.argmax()  # a class that is gone counts as the commonest
    return (
        given.mapped(classes, np.eye(len(classes))[places])
        .to_table()
        .assign(item_id=items["item_id"].to_numpy())
    )


def _unseen(items: pd.DataFrame, learnt: pd.DataFrame) -> pd.DataFrame:
    seen = copied_from(learnt["text"], items["text"])
    if "group" in items and "group" in learnt:
        seen |= items["group"].isin(learnt["group"].dropna()).to_numpy()
    return items.iloc[np.flatnonzero(~seen)]
