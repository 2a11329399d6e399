"""A study's split between curations: in MLflow, and as a file that can be taken to another home."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from mlflow.exceptions import MlflowException

from dissensus.console import say
from dissensus.corpus.assignment import COLUMNS, identities, merged
from dissensus.corpus.corpus import SPLITS
from dissensus.corpus.splitting import SplitSpec
from dissensus.errors import InputError
from dissensus.hashing import digest
from dissensus.outputs import replacing
from dissensus.render.table import inert
from dissensus.tracking.learnt_texts import curations_of
from dissensus.tracking.model_uris import Stored
from dissensus.tracking.records import Run
from dissensus.tracking.store import Store

ARTIFACT = "split.parquet"


def split_file(store: Store, draw: str) -> Path:
    return store.home.folder / "splits" / f"{store.study}-{draw}.csv"


def read_record(store: Store, spec: SplitSpec, own_ids: bool) -> pd.DataFrame:
    """The file has the last word, since someone may have put it there. The store fills in what it lacks."""
    path, stored = split_file(store, spec.draw), _stored(store, spec, own_ids)
    saved = _saved(path)
    both = saved.merge(stored, on=["id_hash", "text_hash"])
    if moved := (both["part_x"] != both["part_y"]).sum():
        say(f"{path} puts {moved:,} items in another part than the last curation did, and is followed.")
    return merged(saved, stored, *_reserved(store))


def save_record(store: Store, draw: str, record: pd.DataFrame) -> None:
    with replacing(split_file(store, draw)) as file:
        record.assign(item_id=record["item_id"].map(inert)).to_csv(file, index=False, lineterminator="\n")


def last_curated(store: Store) -> tuple[str, pd.Series]:
    """The draw and the texts of the curation that was used last."""
    for run in store.by_use("FINISHED", step="curate"):
        with suppress(InputError, ValueError, OSError):
            return run.tags.get("draw", run.params.get("split_source", "")), _items(store, run)["text"]
    raise InputError(f"the store holds no curation of '{store.study}'. Run 'dissensus curate' on it first.")


def reserve_for_training(store: Store, draw: str, texts: pd.Series) -> None:
    """Whenever these texts join the corpus, under any draw, they are training items."""
    picks = identities(texts.to_frame("text").assign(item_id=""), own_ids=False).assign(part="train")
    record = merged(picks.sort_values("text_hash"))
    if (path := split_file(store, draw)).exists():
        save_record(store, draw, merged(_saved(path), record))
    tags = {"step": "queue", "key": digest(record["text_hash"].tolist(), record["words_hash"].tolist())}
    if store.first(**tags) is None:
        with store.start("queue new", tags) as run_id, store.files.uploading(run_id) as folder:
            record.to_parquet(folder / ARTIFACT, index=False)


def learnt_labels(stored: Stored) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """Of a model's training and validation parts: the votes as they were cast, and its condition's labels."""
    client, parts = stored.client, SPLITS[:2]
    with suppress(MlflowException):
        condition = client.get_run(stored.run_id).data.tags.get("condition")
        for curation in curations_of(client, stored.run_id):
            with suppress(MlflowException, OSError, ValueError), TemporaryDirectory() as folder:
                votes, labels = (
                    pd.concat(
                        [
                            pd.read_parquet(client.download_artifacts(curation, file, folder))
                            for file in files
                        ],
                        ignore_index=True,
                    )
                    for files in (
                        [f"{part}/{name}.parquet" for part in parts] for name in ("votes", "labels")
                    )
                )
                return votes, labels[labels["condition"] == condition]
    return None


def _saved(path: Path) -> pd.DataFrame:
    if not path.exists():
        return merged()
    try:
        saved = pd.read_csv(path, dtype="str", keep_default_na=False)[COLUMNS]
    except (ValueError, KeyError):
        saved = None
    if (
        saved is None
        or not (
            saved["part"].isin(SPLITS)
            & (saved["text_hash"] + saved["words_hash"]).str.fullmatch("(h[0-9a-f]{16})+")
        ).all()
    ):
        raise InputError(
            f"{path} is no longer a split as Dissensus writes it. Put the original back, or delete the file "
            "to go on with the split that MLflow holds."
        )
    return saved


def _reserved(store: Store) -> Iterator[pd.DataFrame]:
    for run in store.find(step="queue"):
        with suppress(InputError, ValueError, OSError):  # the split's file has them too
            yield _table(store, run, ARTIFACT)


def _stored(store: Store, spec: SplitSpec, own_ids: bool) -> pd.DataFrame:
    """The newest record of this draw, which includes all before it; else the parts that were used last."""
    for run in filter(_was_whole, reversed(store.find(None, step="curate", draw=spec.draw))):
        with suppress(InputError, ValueError, OSError):  # its files are lost or damaged
            return _table(store, run, ARTIFACT)
    asked = {f"split_{name}": str(getattr(spec, name)) for name in ("source", "shares", "seed")}
    runs = filter(_was_whole, store.by_use(step="curate"))
    for run in (run for run in runs if "draw" not in run.tags and asked.items() <= run.params.items()):
        with suppress(InputError, ValueError, OSError):
            items = _items(store, run)
            return merged(identities(items, own_ids).assign(part=items["split"]))
    return merged()


def _items(store: Store, run: Run) -> pd.DataFrame:
    return pd.concat([_table(store, run, f"{part}/items.parquet") for part in SPLITS], ignore_index=True)


def _was_whole(run: Run) -> bool:
    """One that has lost a file may still have the others."""
    return run.status == "FINISHED" or "lost" in run.tags


def _table(store: Store, run: Run, name: str) -> pd.DataFrame:
    with store.files.downloaded(run, name) as path:
        return pd.read_parquet(path)
