"""A row per annotator and a column per item, as forms and survey tools export it."""

import re
from itertools import takewhile

import numpy as np
import pandas as pd

from dissensus.corpus.readers.numbers import could_be_number
from dissensus.corpus.readers.spelling import excerpt
from dissensus.corpus.readers.table import Table
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError

_IN_BRACKETS = re.compile(r".*?\s\[(.+)\]", re.DOTALL)  # a grid in Google Forms and LimeSurvey
_CODE = re.compile(r"\S*\d\S*")
_BREAK = re.compile(r"\s+-\s+|[:?]\s+(?:-\s+)?|\n+")


def as_long(table: Table, spec: CorpusSpec) -> tuple[Table, CorpusSpec]:
    """A row per answer, and the options that read it."""
    names = table.find_all(spec.questions, "questions")
    if not any(origin.captions for origin in table.origins):
        table = table.with_captions(_caption_rows(table, names))
    codes = np.column_stack([(table.cells[name] != "").to_numpy() for name in names])
    columns, rows = np.nonzero(codes.T)
    if not len(rows):
        raise InputError(f"{table.name}: the columns of --questions hold no answers. Check their names.")
    kept = table.find_all([*filter(None, [spec.annotator]), *spec.attributes], "annotator")
    table.dropped["columns beside the --questions"] += table.cells.shape[1] - len(names) - len(kept)
    long = table.without_columns(set(table.cells) - set(kept)).take(rows)

    captions = [[origin.captions.get(name) or name for name in names] for origin in table.origins]
    texts = pd.array([text for each in captions for text in _without_question(each)], dtype="str")
    if spec.texts is None and all(_CODE.fullmatch(text) for text in texts):
        raise InputError(
            f"{table.name}: the columns are named like '{excerpt(names[0])}', and no row holds their texts. "
            "Give --texts FILE, with these names in a column 'id' and the texts in a column 'text'."
        )
    answers = pd.concat([table.cells[name][codes[:, n]] for n, name in enumerate(names)])
    made = {"answer": answers.reset_index(drop=True)}
    if spec.texts is None:
        made["text"] = pd.Series(texts.take(long.origin_of_row * len(names) + columns))
    # A header that is the text is no id, and nor is a code that another file uses for another text.
    is_code = all(_CODE.fullmatch(name) for name in names) and all(each == captions[0] for each in captions)
    if spec.texts or is_code:
        made["question"] = pd.Series(pd.array(names, dtype="str").take(columns))
    if spec.annotator is None:
        made["respondent"] = pd.Series(rows + 1).astype("str")
    if clash := set(made) & set(kept):
        raise InputError(f"{table.name}: a column may not be named '{clash.pop()}' here. Rename it.")
    columns_of = {"label": "answer", "item": "question" if "question" in made else None}
    update = {**columns_of, "annotator": spec.annotator or "respondent", "text": spec.texts and spec.text}
    long = long.with_columns(made)
    return long, spec.model_copy(update=update)


def _caption_rows(table: Table, names: list[str]) -> np.ndarray:
    """A second header holds the texts: each is written once, and is nobody's answer."""
    found = np.zeros(len(table.cells), bool)
    _, firsts = np.unique(table.origin_of_row, return_index=True)
    for row in firsts if len(names) > 1 else ():
        cells = table.cells.iloc[row][names]
        if cells.is_unique and all(cells) and not any(map(could_be_number, cells)):
            below = table.cells.loc[table.origin_of_row == table.origin_of_row[row], names].iloc[1:]
            found[row] = len(below) > 0 and not below.isin(set(cells)).any(axis=None)
    return found


def shared_question(caption: str) -> tuple[str, str]:
    """What stands before the first break and after the last. Either may be a question that repeats."""
    parts = _BREAK.split(caption)
    return (parts[0], parts[-1]) if len(parts) > 1 else ("", "")


def _without_question(captions: list[str]) -> list[str]:
    """The question stands before or after each text, and is no part of it."""
    if all(found := [_IN_BRACKETS.fullmatch(caption) for caption in captions]):
        inner = [match[1] for match in found if match]
        if len(set(inner)) > 1:
            return inner
    if len(set(captions)) < 2:
        return captions
    start = max((m.end() for m in _BREAK.finditer(_shared_start(captions))), default=0)
    rests = [caption[start:] for caption in captions]
    ending = _shared_start([rest[::-1] for rest in rests])[::-1]
    end = len(ending) - found_end.start() if (found_end := re.search(r"\s+-\s+|\n", ending)) else 0
    return [rest[: len(rest) - end].strip() for rest in rests]


def _shared_start(texts: list[str]) -> str:
    same = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    return "".join(letters[0] for letters in same)
