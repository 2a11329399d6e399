"""Argilla: a record per text, with lists of responses, of their users and of their statuses."""

import re
from collections import Counter
from typing import NamedTuple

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
_OWN = re.compile(
    r"((_server_|external_)?id|status|(inserted|updated)_at)$|(vectors|responses|suggestions)\b"
    r"|.*[.-](responses|suggestion)\b"
)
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
    """Argilla keeps a list of users, where other files may have an object with a value and a user."""
    return any(table.cells[each.users].str.startswith("[").any() for each in _questions(table).values())


def screen(table: Table, spec: CorpusSpec) -> Table:
    """Responses are taken out of their lists. Each is counted once, however many questions it answers."""
    counts: Counter[str] = Counter()
    screened = table
    for columns in _questions(table).values():
        if columns.statuses in table.cells:  # questions may share their lists of users and statuses
            own, removed = base.without_entries(table, columns.statuses, columns, _STATUSES)
            screened = screened.with_columns({name: own.cells[name] for name in columns})
            counts |= Counter(removed.map(_STATUSES))
    table.dropped.update(counts)
    return screened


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
