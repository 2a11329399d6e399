"""What lies apart is brought together: several columns, the texts' file and the annotators' file."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd

from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers.ballots import annotator_key
from dissensus.corpus.readers.formats import check_table_size, first_columns
from dissensus.corpus.readers.items import ID_NAMES, first_values, item_cells, one_per_item
from dissensus.corpus.readers.sources import Source
from dissensus.corpus.readers.spelling import excerpt, matching_names
from dissensus.corpus.readers.table import Table, read_table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError, listing


def joined_text(parts: Sequence[pd.Series]) -> pd.Series:
    return reduce(lambda text, part: (text + "\n" + part).str.strip("\n"), parts)


def with_joined_text(table: Table, spec: CorpusSpec) -> Table:
    """Several text columns become one, a line each, under the name that lists them."""
    names = table.parts(spec.text or "text", "text")
    if len(names) == 1:
        return table
    joined = joined_text([table.cells[name] for name in names])
    return replace(table.with_columns({str(spec.text): joined}), text_fields=tuple(names))


def with_texts(table: Table, spec: CorpusSpec) -> Table:
    """Each row of votes gets the columns of its item's row in the file of `--texts`."""
    if spec.texts is None:
        return table
    if spec.item is None:
        raise InputError(f"{table.name}: --texts joins by id. Name the votes' column of ids with --item.")
    other = _side_table(spec.texts, [spec.text or "text", *spec.columns, *ID_NAMES], spec)
    texts = other.parts(spec.text or "text", "text")
    ids, keys = item_cells(table, spec).str.removesuffix(".0"), table.parts(spec.item, "item")
    if len(keys) == 1:
        candidates = [name for name in other.single_names if name not in texts]
        keys = [_id_column(other, candidates, ids, [keys[0], *ID_NAMES], lambda id: id.removesuffix(".0"))]
        own_ids = other.cells[keys[0]]
    else:
        own_ids = item_cells(other, spec)
    owners, known = pd.factorize(own_ids.str.removesuffix(".0").replace("", None))
    positions = known.get_indexer(ids)
    table.dropped["texts without a vote"] += len(known) - len(np.unique(positions[positions >= 0]))
    columns = {}
    for name in other.single_names:
        if name in texts:
            values = one_per_item(other, other.cells[name], owners, known, "Give each text its own id.")
        elif name in keys or table.has(name):
            continue
        else:
            values, _ = first_values(other.cells[name], owners, len(known))
        columns[name] = pd.Series(values.array.take(positions, allow_fill=True), dtype="str").fillna("")
    if clash := set(texts) & set(table.parts(spec.item, "item")):
        raise InputError(f"{spec.texts}: '{clash.pop()}' is the text here and the votes' id. Rename one.")
    return table.with_columns(columns)


def with_annotator_file(corpus: Corpus, spec: CorpusSpec) -> Corpus:
    """The attributes in `--annotator-file`, beside any that the votes' own file has."""
    if spec.annotator_file is None:
        return corpus
    if not corpus.has_annotators:
        raise InputError(f"{spec.annotator_file}: the votes name no annotators. Give --annotator.")
    usual = [*filter(None, [spec.annotator]), "annotator", "annotator_id", "worker_id", "worker", "id"]
    other = _side_table(spec.annotator_file, [*usual, *spec.attributes], spec)
    names = pd.Series(corpus.votes["annotator"].dropna().unique(), dtype="str")
    # LeWiDi's list has 7 for the Ann7 of its votes.
    prefixes = names.str.extract(r"^(\D+)\d+$")[0]
    prefix = annotator_key(prefixes[0]) if prefixes.notna().all() and prefixes.nunique() == 1 else ""

    def key(name: str) -> str:
        return annotator_key(name).removeprefix(prefix)

    column = _id_column(other, other.single_names, names, usual, key)
    owners, known = pd.factorize(other.cells[column].map(key).replace("", None))
    positions = known.get_indexer(names.map(key))
    attributes = {"annotator": names}
    for name in other.find_all(spec.attributes, "attributes") or other.single_names:
        if name not in (column, "annotator"):
            cells = other.cells[name].str.replace(r"^(\d+)\.0+$", r"\1", regex=True)
            values = one_per_item(other, cells, owners, known, "Give each one row.", "annotator")
            attributes[name] = pd.Series(values.array.take(positions, allow_fill=True), dtype="str")
    annotators = pd.DataFrame(attributes)
    if corpus.annotators is not None:
        own = corpus.annotators.drop(columns=annotators.columns[1:], errors="ignore")
        annotators = annotators.merge(own, "left", on="annotator")
    described = f"{spec.annotator_file.name} (has {(positions >= 0).sum():,} of {len(names):,})"
    reading = replace(corpus.reading, columns=corpus.reading.columns | {"annotator file": [described]})
    return replace(corpus, annotators=annotators, reading=reading)


def _side_table(path: Path, wanted: Sequence[str], spec: CorpusSpec) -> Table:
    check_table_size(path)
    spec = spec.model_copy(update={"sheet": None})
    columns = first_columns(path, wanted, spec)
    # Its columns may have any names. Then the first full row is the header.
    is_known = any(matching_names(name, columns) for name in wanted)
    return read_table([Source(path)], [], spec, wanted if is_known else [])


def _id_column(
    table: Table, candidates: Sequence[str], ids: pd.Series, usual: Sequence[str], key: Callable[[str], str]
) -> str:
    """The column that has most of the `ids`. Where several have, its name decides."""
    wanted = set(map(key, ids.unique())) - {""}
    found = {name: len(wanted & set(map(key, table.cells[name].unique()))) for name in candidates}
    if not any(found.values()):
        raise InputError(
            f"{table.name}: no column has the votes' ids, such as '{excerpt(min(wanted, default=''))}'. "
            "Check that the files belong together."
        )
    fitting = [name for name in candidates if 2 * found[name] > max(found.values())]
    named = [name for pattern in usual for name in matching_names(pattern, fitting)]
    if len(fitting) > 1 and not named:
        raise InputError(
            f"{table.name}: each of {listing(fitting)} could hold the ids. Rename the right one '{usual[0]}'."
        )
    return (named or fitting)[0]
