"""What a report is made of, apart from how any format shows it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from dissensus.render.page import render_piece
from dissensus.render.plotting import embed, save
from dissensus.render.table import Table


@dataclass(frozen=True)
class Plot:
    name: str  # of its file
    caption: str
    figure: Figure

    def save(self, path: str | Path) -> None:
        """In the format that the suffix names."""
        save(self.figure, Path(path))

    def _repr_html_(self) -> str:
        """For notebooks."""
        return render_piece("figure", embed(self.figure), self.caption)


@dataclass(frozen=True)
class Folded:
    """Details that the page shows on request."""

    summary: str
    blocks: "Sequence[Block]"


Block = str | Table | list[Plot] | Folded  # a text is a paragraph; plots stand side by side


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: Sequence[Block]
    findings: list[str] = field(default_factory=list)  # they open the section
    brief: str = ""  # one short sentence without an interval, for the first screen


def leaves(blocks: Sequence[Block]) -> Iterator[str | Table | Plot]:
    for block in blocks:
        if isinstance(block, Folded):
            yield from leaves(block.blocks)
        elif isinstance(block, list):
            yield from block
        else:
            yield block
