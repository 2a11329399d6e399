"""What a report is made of, apart from how any format shows it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from matplotlib.figure import Figure

from dissensus.report.table import Table


@dataclass(frozen=True)
class Plot:
    name: str  # of its file
    caption: str
    figure: Figure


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
    findings: list[str] = field(default_factory=list)  # for the top of the page


def leaves(blocks: Sequence[Block]) -> Iterator[str | Table | Plot]:
    for block in blocks:
        if isinstance(block, Folded):
            yield from leaves(block.blocks)
        elif isinstance(block, list):
            yield from block
        else:
            yield block
