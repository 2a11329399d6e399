"""A study's report before it has any format."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from dissensus.evaluation.results import StudyResults
from dissensus.evaluation.study import Analysis
from dissensus.render.content import Block, Folded, Plot, leaves
from dissensus.render.plotting import marked
from dissensus.render.table import Table
from dissensus.report.answer import answer_blocks
from dissensus.report.sections import SECTIONS


class Report:
    """`frames`, `tables` and `figures` have the names of their files in the report's folder."""

    def __init__(self, results: StudyResults) -> None:
        self.analysis = Analysis(results)
        self.sections = [section for build in SECTIONS if (section := build(self.analysis))]
        self.answer = answer_blocks(self.analysis)
        if results.corpus.simulated:
            self.answer = _marked_simulated(self.answer)
            self.sections = [replace(s, blocks=_marked_simulated(s.blocks)) for s in self.sections]
        content = list(leaves([*self.answer, *(block for part in self.sections for block in part.blocks)]))
        self.frames: dict[str, pd.DataFrame] = self.analysis.tables()
        self.tables = {leaf.name: leaf for leaf in content if isinstance(leaf, Table)}
        self.figures = {leaf.name: leaf for leaf in content if isinstance(leaf, Plot)}

    def summary(self) -> str:
        """The findings of all sections, one a line."""
        mark = ["Simulated data."] if self.analysis.results.corpus.simulated else []
        return "\n".join([*mark, *(finding for section in self.sections for finding in section.findings)])


def _marked_simulated(blocks: Sequence[Block]) -> list[Block]:
    """Tables and figures are copied out of the page, so each says it for itself."""
    changed: list[Block] = []
    for block in blocks:
        if isinstance(block, Table):
            block = replace(block, caption=f"{block.caption} (simulated data)")
        elif isinstance(block, list):
            block = [replace(plot, figure=marked(plot.figure, True)) for plot in block]
        elif isinstance(block, Folded):
            block = replace(block, blocks=_marked_simulated(block.blocks))
        changed.append(block)
    return changed
