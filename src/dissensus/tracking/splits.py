"""A study's split between curations: in MLflow, and as a file that can be taken to another home."""

from contextlib import suppress
from pathlib import Path

import pandas as pd

from dissensus.console import say
from dissensus.corpus.assignment import COLUMNS, identities, merged
from dissensus.corpus.corpus import SPLITS
from dissensus.corpus.splitting import SplitSpec
from dissensus.errors import InputError
from dissensus.outputs import replacing
from dissensus.render.table import inert
from dissensus.tracking.records import Run
from dissensus.tracking.store import Store

ARTIFACT = "split.parquet"


def split_file(store: Store, spec: SplitSpec) -> Path:
    return store.home.folder / "splits" / f"{store.study}-{spec.draw}.csv"


def read_record(store: Store, spec: SplitSpec, own_ids: bool) -> pd.DataFrame:
    """The file has the last word, since someone may have put it there. The store fills in what it lacks."""
    path, stored = split_file(store, spec), _stored(store, spec, own_ids)
    if not path.exists():
        return stored
    try:
        saved = pd.read_csv(path, dtype="str", keep_default_na=False)[COLUMNS]
    except (ValueError, KeyError):
        saved = None
    if saved is None or not (saved["part"].isin(SPLITS) & (saved["text_hash"].str.len() == 17)).all():
        raise InputError(
            f"{path} is no longer a split as Dissensus writes it. Put the original back, or delete the file "
            "to go on with the split that MLflow holds."
        )
    both = saved.merge(stored, on=["id_hash", "text_hash"])
    if moved := (both["part_x"] != both["part_y"]).sum():
        say(f"{path} puts {moved:,} items in another part than the last curation did, and is followed.")
    return merged(saved, stored)


def save_record(store: Store, spec: SplitSpec, record: pd.DataFrame) -> None:
    path = split_file(store, spec)
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as file:
        record.assign(item_id=record["item_id"].map(inert)).to_csv(file, index=False, lineterminator="\n")


def _stored(store: Store, spec: SplitSpec, own_ids: bool) -> pd.DataFrame:
    """The newest record of this draw, which includes all before it; else the parts that were used last."""
    for run in reversed(store.find(step="curate", draw=spec.draw)):
        with suppress(InputError, ValueError, OSError):  # its files are lost or damaged
            return _table(store, run, ARTIFACT)
    asked = {f"split_{name}": str(getattr(spec, name)) for name in ("source", "shares", "seed")}
    runs = store.by_use("FINISHED", step="curate")
    for run in (run for run in runs if "draw" not in run.tags and asked.items() <= run.params.items()):
        with suppress(InputError, ValueError, OSError):
            items = pd.concat([_table(store, run, f"{s}/items.parquet") for s in SPLITS], ignore_index=True)
            return merged(identities(items, own_ids).assign(part=items["split"]))
    return merged()


def _table(store: Store, run: Run, name: str) -> pd.DataFrame:
    with store.files.downloaded(run, name) as path:
        return pd.read_parquet(path)
