"""The test predictions in the files that the Learning with Disagreements tasks take."""

import json
import re
from collections.abc import Iterable
from pathlib import Path

from dissensus.evaluation.heldout import HeldOut
from dissensus.render.table import inert
from dissensus.studies.schema import Submission


def write_submission(held: HeldOut, submission: Submission, folder: Path) -> None:
    """Of the model that is best on validation. The files list items and annotators by their numbers."""
    scored = held.in_use(held.main(list(held.champions.values())))
    order = _by_number(held.item_ids)
    ids = [inert(item_id.removeprefix("test-")) for item_id in held.item_ids]
    folder.mkdir()

    def write(name: str, rows: Iterable[Iterable[object]]) -> None:
        lines = ("\t".join(map(str, row)) + "\n" for row in rows)
        (folder / f"{submission.corpus}_{name}.tsv").write_text("".join(lines), encoding="utf-8")

    if submission.edition == 2023:
        decisions, shares = scored.predictions.decisions, scored.expected_shares
        write("results", ([decisions[row], *shares[row]] for row in order))
        return
    padding = [0.0] * submission.leading_zeros
    write("test_soft", ([ids[row], json.dumps([*padding, *scored.decided_shares[row]])] for row in order))
    if cast := scored.truth.panels:
        values = [int(name) if re.fullmatch("-?[0-9]+", name) else name for name in scored.truth.classes]
        names, answers = cast.by_item(cast.annotators), cast.by_item(scored.vote_decisions)
        votes = ([values[answers[row][place]] for place in _by_number(names[row])] for row in order)
        write("test_pe", ([ids[row], json.dumps(own)] for row, own in zip(order, votes, strict=True)))


def _by_number(names: Iterable[str]) -> list[int]:
    """The order in which Ann2 comes before Ann10."""
    keys = [re.sub("[0-9]+", lambda digits: digits[0].zfill(30), name) for name in names]
    return sorted(range(len(keys)), key=keys.__getitem__)
