"""Gather the figures of an audit, and hand them out."""

import json
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dissensus.auditing.annotators import measure_annotators
from dissensus.auditing.controls import measure_controls
from dissensus.auditing.disagreement import measure_disagreement, most_contested, named_votes
from dissensus.auditing.duplicates import measure_duplicates
from dissensus.auditing.estimates import Record, json_safe
from dissensus.auditing.findings import summarise
from dissensus.auditing.rationales import measure_rationales
from dissensus.corpus.corpus import SPLITS, Corpus
from dissensus.corpus.readers.spelling import label_key
from dissensus.corpus.tally import tally
from dissensus.corpus.tasks import find_label
from dissensus.errors import InputError, located
from dissensus.outputs import check_output, head, replacing
from dissensus.stats.truth import Tally

if TYPE_CHECKING:
    from dissensus.render.content import Plot

MOST_CONTESTED = 25
_MOST_COPIES_NAMED = 10


@dataclass(frozen=True)
class Audit:
    """The measures, and apart from them the few texts that the page quotes, by position in the corpus."""

    _measures: Record = field(repr=False)
    _texts: dict[int, str] = field(repr=False)

    def to_dict(self) -> Record:
        """Plain values without any text of the corpus. A figure that is undefined is None."""
        return deepcopy(self._measures)

    def summary(self) -> str:
        """A few lines for a terminal."""
        return summarise(self._measures)

    @cached_property
    def figures(self) -> "dict[str, Plot]":
        """The page's charts, by name."""
        from dissensus.auditing.charts import draw  # matplotlib loads only when it is needed

        return draw(self._measures)

    def write(self, folder: Path | str) -> Path:
        """Write `audit.html`, `audit.json` and each figure as PDF into `folder`. Returns the page's path."""
        from dissensus.auditing.charts import CAPTIONS
        from dissensus.auditing.page import render_audit

        page = Path(folder) / "audit.html"
        figures = {name: page.with_name(f"audit-{name}.pdf") for name in CAPTIONS}
        for path in (page, page.with_suffix(".json"), *figures.values()):
            check_output(path, "part of an earlier audit", _is_of_an_audit)
        contents = {
            page: render_audit(self._measures, self._texts, self.figures),
            page.with_suffix(".json"): json.dumps(self._measures, indent=2, allow_nan=False) + "\n",
        }
        try:
            page.parent.mkdir(parents=True, exist_ok=True)
            for path, content in contents.items():
                with replacing(path) as file:
                    file.write(content.encode(errors="replace"))
            for name, path in figures.items():
                if name in self.figures:
                    self.figures[name].save(path)
                else:
                    path.unlink(missing_ok=True)  # of an earlier audit
        except OSError as error:
            raise InputError(
                f"{folder}: cannot write the audit there ({error.strerror}). Choose another folder."
            ) from error
        return page


def _is_of_an_audit(path: Path) -> bool:
    start = head(path)
    if path.suffix == ".json":
        return all(f'\n  "{key}": ' in start for key in ("classes", "counted", "simulated", "alpha"))
    if path.suffix == ".pdf":
        return "Matplotlib" in start and _is_of_an_audit(path.with_name("audit.html"))
    return "<title>Annotation audit: " in start and "Dissensus" in path.read_text(errors="replace")


def audit_corpus(corpus: Corpus, boundary: tuple[str, str] | None = None) -> Audit:
    """Measure agreement on the whole corpus and on each published split.

    `boundary` names two classes for the findings and the rationale overlap to concentrate on.
    """
    if corpus.items.empty:
        raise InputError(f"{corpus.name}: there is no item to audit. Supply texts that have votes.")
    if boundary is not None:
        boundary = _boundary_classes(boundary, corpus)
    items = corpus.items
    votes = tally(corpus.votes, items["item_id"], corpus.classes)
    splits = {name: items["split"].isin([name]).to_numpy() for name in SPLITS} if "split" in items else {}
    splits = {name: rows for name, rows in splits.items() if rows.any()}
    duplicates, copies = measure_duplicates(items, votes)
    texts: dict[int, str] = {}

    def quote(rows: np.ndarray) -> list[Record]:
        texts.update(zip(rows.tolist(), items["text"].iloc[rows], strict=True))
        return [_describe_item(corpus, votes, row) for row in rows]

    measures = {
        "name": corpus.name,
        "read": asdict(corpus.reading),
        "classes": corpus.classes,
        "ordinal": corpus.ordinal,
        "counted": corpus.counted,
        "simulated": corpus.simulated,
        **measure_disagreement(votes, corpus),
        "boundary": boundary and [name for name in corpus.classes if name in boundary],
        "splits": {
            name: measure_disagreement(Tally(votes.counts[rows]), corpus) for name, rows in splits.items()
        },
        "outside_splits": len(items) - sum(rows.sum() for rows in splits.values()) if splits else None,
        "annotators": measure_annotators(corpus, votes),
        "controls": measure_controls(corpus),
        "rationales": measure_rationales(corpus, boundary),
        "duplicates": {
            **duplicates,
            "examples": [{"copies": len(rows), "items": quote(rows[:_MOST_COPIES_NAMED])} for rows in copies],
        },
        "contested": quote(most_contested(votes, corpus.ordinal, MOST_CONTESTED)),
        "dropped": corpus.dropped,
    }
    return Audit(json_safe(measures), texts)


def _boundary_classes(boundary: tuple[str, str], corpus: Corpus) -> tuple[str, str]:
    """The two classes as the corpus spells them."""
    keys = [label_key(str(name)) for name in boundary]
    if isinstance(boundary, str) or len(keys) != 2 or keys[0] == keys[1]:
        raise InputError(f"{corpus.name}: a boundary is two different classes; got {boundary!r}.")
    with located(f"{corpus.name}: boundary"):
        first, second = (find_label(str(name), corpus.classes, "class") for name in boundary)
    return first, second


def _describe_item(corpus: Corpus, votes: Tally, row: int) -> Record:
    item = corpus.items.iloc[row]
    return {
        "position": row,
        # Where the text serves as the id, giving the id would give the text away.
        "item_id": None if item["item_id"] == item["text"] else item["item_id"],
        "split": item["split"] if isinstance(item.get("split"), str) else None,
        "votes": named_votes(votes.counts[row], corpus.classes),
    }
