"""Qualtrics: a row per respondent, under a row of the questions' texts and often one of import ids."""

import re
from collections import Counter

import pandas as pd

from dissensus.corpus.readers.advice import ambiguous, options
from dissensus.corpus.readers.layouts.survey import shared_question
from dissensus.corpus.readers.spelling import excerpt, matching_names, name_key
from dissensus.corpus.readers.table import Table
from dissensus.corpus.readers.tools import base
from dissensus.corpus.spec import CorpusSpec
from dissensus.errors import InputError

NAME, TITLE = "qualtrics", "Qualtrics"
_RESPONDENT = "ResponseId"
MARKS: tuple[str, ...] = (_RESPONDENT,)
_OWN = re.compile(
    r"(start|end|recorded)date$|status$|ipaddress$|progress$|duration\W?(inseconds\W?)?$|finished$|responseid$"
    r"|recipient(firstname|lastname|email)$|externalreference$|"
    r"externaldatareference$|location(lat|long)itude$|distributionchannel$|userlanguage$"
    r"|responseset$|name$|emailaddress$|locationaccuracy$",
)
_OWN_CELL = r"(?i)^R_\w{15}$|^response ?id$|ImportId"
_NO_ANSWER = re.compile(r"^Q_|_(TEXT|DO|First Click|Last Click|Page Submit|Click Count)$|_DO_")
# Exported as numbers, the status is a sum of these flags.
_STATUSES = {
    "preview": (1, "survey previews"),
    "test": (2, "test responses"),
    "spam": (8, "responses marked as spam"),
    "synthetic": (256, "synthetic responses"),
}
_UNANSWERED = "-99"  # an option of the export, for a question that was seen and skipped
_WORD = re.compile("[A-Za-z]+")
_MOST_ATTRIBUTES = 30


def fits(table: Table) -> bool:
    """Other files have a response_id and a status too, but not Qualtrics's ids or its second header."""
    column = base.first_of(table, _RESPONDENT)
    return column is not None and bool(table.cells[column].str.contains(_OWN_CELL).any())


def screen(table: Table, spec: CorpusSpec) -> Table:
    respondents = table.column(_RESPONDENT, "layout")
    is_import = respondents.str.contains("ImportId", regex=False)
    # The second header is in the account's language. It is known by the row below it.
    is_real = respondents.str.match("R_") | is_import
    is_first = ~pd.Series(table.origin_of_row).duplicated()
    is_caption = (
        is_first & ~is_real & (is_real.shift(-1, fill_value=False) | respondents.str.contains(_OWN_CELL))
    )
    table = table.without(is_import).with_captions(is_caption[~is_import].to_numpy())
    for word, (flag, reason) in _STATUSES.items():
        for name in base.matching(table, "Status", "DistributionChannel"):
            cells = table.cells[name]
            codes = cells.where(cells.str.fullmatch("[0-9]{1,4}"), "0").astype(int)
            table = table.without(cells.str.contains(word, case=False) | (codes & flag > 0), reason)
    skips = {
        name: skipped for name in table.single_names if (skipped := table.cells[name] == _UNANSWERED).any()
    }
    table.dropped["questions that were seen and skipped"] += sum(int(rows.sum()) for rows in skips.values())
    return table.with_columns({name: table.cells[name].mask(rows, "") for name, rows in skips.items()})


def text_column(table: Table) -> str:
    return "text"


def id_column(table: Table) -> str | None:
    return None


def describe(table: Table, spec: CorpusSpec) -> tuple[Table, CorpusSpec]:
    found: dict[str, object] = {"annotator": spec.annotator or _RESPONDENT}
    if not (spec.questions or spec.label):
        asked = [name for name in table.single_names if _is_question(table, name)]
        items = _items(table, asked)
        others = [name for name in asked if name not in items][:_MOST_ATTRIBUTES]
        found |= {"questions": items, "attributes": spec.attributes or others}
    return table, spec.model_copy(update=found)


def _is_question(table: Table, name: str) -> bool:
    if _OWN.match(name_key(name)) or _NO_ANSWER.search(name) or (table.cells[name] == "").all():
        return False
    # Embedded data, such as a panel's id, has its own name for a text.
    return all(origin.captions.get(name) != name for origin in table.origins)


def _items(table: Table, asked: list[str]) -> list[str]:
    """A survey also asks for consent and age. Items share their question's wording, or else its answers."""
    captions = {name: text for origin in table.origins for name, text in origin.captions.items()}
    ends = {name: shared_question(captions.get(name, name)) for name in asked}
    starts, endings = (Counter(pair[side] for pair in ends.values() if pair[side]) for side in (0, 1))
    worded: dict[str, list[str]] = {}
    others: list[tuple[set[str], list[str]]] = []
    for name, (start, ending) in ends.items():
        wording = start if starts[start] >= endings[ending] else ending
        # Texts may begin alike by chance, as with "RT @someone:". The columns of a grid are Q2_1, Q2_2.
        if max(starts[start], endings[ending]) > 1 and ("_" in name or len(wording.split()) > 2):
            worded.setdefault(wording, []).append(name)
            continue
        answers = set(table.cells[name].unique()) - {""}
        alike = [group for group in others if group[0] & answers]
        others = [group for group in others if not group[0] & answers]
        others.append((answers.union(*(a for a, _ in alike)), [n for _, ns in alike for n in ns] + [name]))
    groups = list(worded.values())
    for _, names in others:
        texts = [name for name in names if not captions.get(name, name).endswith(("?", ":"))]
        if all(table.cells[name].str.fullmatch("[0-9]*").all() for name in names):
            # Every question's codes start at 1: those of "Gender" too, and of consent, which comes first.
            consent = asked[0] if table.cells[asked[0]].nunique() == 1 else None
            texts = [
                name for name in texts if name != consent and not _WORD.fullmatch(captions.get(name, ""))
            ]
        groups += [texts, names] if 0 < len(texts) < len(names) else [names]
    groups = sorted(([n for n in asked if n in group] for group in groups if len(group) > 1), key=len)[::-1]
    if not groups:
        raise InputError(f"{table.name}: no two columns ask one question. Name the items with --questions.")
    if len(groups) > 1:
        together = [name for name in asked if any(name in group for group in groups)]
        cases = {
            f"for the {len(names)} from {names[0]}, '{excerpt(captions.get(names[0], ''))}'": names
            for names in groups
            if names != together
        } | {f"if all {len(together)} are one question": together}
        readings = {
            case: options(questions=_shortest(names, list(table.cells))) for case, names in cases.items()
        }
        raise ambiguous(f"{table.name}: it asks several questions.", readings)
    return groups[0]


def _shortest(names: list[str], columns: list[str]) -> list[str]:
    pattern = names[0].rpartition("_")[0] + "_*"
    return [pattern] if matching_names(pattern, columns) == names else names
