"""One annotation tool a file: its columns and its statuses. `base.Tool` says what such a file has."""

from dissensus.corpus.readers.table import Table
from dissensus.corpus.readers.tools import argilla, doccano, label_studio, mturk, prodigy, qualtrics, toloka
from dissensus.corpus.readers.tools.base import Tool, described
from dissensus.corpus.spec import CorpusSpec

_ALL: tuple[Tool, ...] = (mturk, toloka, label_studio, prodigy, argilla, qualtrics, doccano)
TOOLS = {tool.NAME: tool for tool in _ALL}
MARKS = [mark for tool in _ALL for mark in tool.MARKS]


def find_tool(table: Table, spec: CorpusSpec) -> Tool | None:
    return TOOLS.get(spec.layout or "") or next((tool for tool in _ALL if tool.fits(table)), None)


def for_items(tool: Tool, table: Table, spec: CorpusSpec) -> tuple[Table, CorpusSpec]:
    """Finds the texts and their ids alone, so the export may have any number of questions."""
    table = tool.screen(table, spec)
    if tool is qualtrics:
        return tool.describe(table, spec)
    if tool is mturk:
        table = mturk.an_item_a_row(table, spec)
    return described(table, spec, tool.text_column, tool.id_column(table), ())
