"""Argilla: a record per text, with lists of responses, of their users and of their statuses."""

import json
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from dissensus.corpus.readers.layouts.vote_list import explode
from dissensus.corpus.readers.table import Table
from dissensus.corpus.readers.tools import base
from dissensus.corpus.spec import CorpusSpec

NAME, TITLE = "argilla", "Argilla"
MARKS: tuple[str, ...] = ("_server_id", "external_id")
# The column of a question's answers, and then those of its users and statuses.
_FORMS = (
    (r"(.+)\.responses", r"\1.responses.users", r"\1.responses.status"),  # 2.x, flattened or on the Hub
    (r"responses\.values\.(.+)\.value", "responses.user_id", "responses.status"),  # the server's own
    (r"responses\.(.+)\.value", r"responses.\1.user_id", r"responses.\1.status"),  # 2.x, to_json
    (r"(.+)\.value", r"\1.user_id", r"\1.status"),  # 1.x
)
_OWN = re.compile(r"(_server_|external_)?id$|status$|(inserted|updated)_at$|vectors|.*(responses|suggestion)")
_STATUSES = {"discarded": "discarded responses", "draft": "drafts of responses"}


class _Columns(NamedTuple):
    answers: str
    users: str
    statuses: str


def _questions(table: Table) -> dict[str, _Columns]:
    found: dict[str, _Columns] = {}
    for name in table.single_names:
        for answers, users, statuses in _FORMS:
            if (match := re.fullmatch(answers, name)) and match.expand(users) in table.cells:
                found[match[1]] = _Columns(name, match.expand(users), match.expand(statuses))
                break
    return found


def fits(table: Table) -> bool:
    return bool(_questions(table))


def screen(table: Table, spec: CorpusSpec) -> Table:
    """Responses are taken out of their lists. Each is counted once, however many questions it answers."""
    shortened: dict[str, pd.Series] = {}
    counts = dict.fromkeys(_STATUSES, 0)
    for columns in _questions(table).values():
        if columns.statuses not in table.cells:
            continue
        statuses, sizes = explode(table, table.cells[columns.statuses])
        kept = ~statuses.isin(_STATUSES).to_numpy()
        counts = {status: max(count, int((statuses == status).sum())) for status, count in counts.items()}
        rows = np.unique(statuses.index[~kept])
        for name in columns if len(rows) else ():
            members, own_sizes = explode(table, table.cells[name])
            misfit = (own_sizes != sizes) & (own_sizes > 0)
            table.refuse(misfit, table.cells[name], "does not have one entry per status. Export it again.")
            members = members[kept[np.repeat(own_sizes > 0, sizes)] & members.index.isin(rows)]
            lists = members.groupby(level=0).agg(lambda each: json.dumps(list(each)))
            shortened[name] = table.cells[name].copy()
            shortened[name][rows] = lists.reindex(rows, fill_value="")
    table.dropped.update({_STATUSES[status]: count for status, count in counts.items()})
    return table.with_columns(shortened)


def _own(table: Table) -> set[str]:
    answers = {name for columns in _questions(table).values() for name in columns}
    return answers | set(filter(_OWN.match, table.cells))


def text_column(table: Table) -> str:
    others = [name for name in table.single_names if name not in _own(table) and "metadata" not in name]
    return base.choose_text(table, base.starting(table, "fields.") or others)


def id_column(table: Table) -> str | None:
    names = base.matching(table, "external_id", "id", "_server_id")
    return next((name for name in names if (table.cells[name] != "").all()), None)


def describe(table: Table, spec: CorpusSpec) -> tuple[Table, CorpusSpec]:
    questions = {columns.answers: name for name, columns in _questions(table).items()}
    closed = [name for name in questions if base.is_closed(explode(table, table.cells[name])[0])]
    answers = base.choose_question(table, {questions[name]: name for name in closed or questions}, spec)
    users = _questions(table)[questions[answers]].users if answers in questions else None
    if users:  # one that answered only another question
        table = table.with_columns({users: table.cells[users].where(table.cells[answers] != "", "")})
    found = {"label": None, "vote_list": answers, "annotator": users}
    return base.described(table, spec, text_column, id_column(table), _own(table), **found)
