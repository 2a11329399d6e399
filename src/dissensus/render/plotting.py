"""One look for every figure. Draw inside `with style():`, or in a function decorated with `@style()`."""

import base64
import io
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dissensus.render.fonts import add_fallback_fonts

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000", "#999999")
# One more than there are colours, so that a ninth series does not look like the first.
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*", "<")
LINES = ("-", "--", ":", "-.")
MUTED = "#566070"

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a label such as "$5 or $10" is text
    "text.usetex": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9.5,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.axisbelow": True,
    "axes.formatter.use_mathtext": False,
    "grid.color": "#E3E7EC",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "savefig.dpi": 150,
    "svg.fonttype": "none",  # the browser sets the text, so every script shows
    "svg.hashsalt": "dissensus",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
_WITHOUT_DATE = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        yield


@style()
def new_figure(width: float = 5.0, height: float = 3.4) -> tuple[Figure, Axes]:
    """One panel, in inches. Up to about 5 wide it stays readable on a phone."""
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.add_subplot()


@style()
def marked(figure: Figure, simulated: bool) -> Figure:
    """A figure is copied out of its page, so each says for itself that its data is simulated."""
    if simulated:
        figure.suptitle("Simulated data", x=0.99, ha="right", fontsize=8, color=MUTED)
    return figure


def short_label(text: object, width: int = 24, lines: int = 2) -> str:
    """Wrap and cut a name so that it cannot squeeze the plot away."""
    wrapped = textwrap.wrap(str(text), width)
    return "\n".join(wrapped[:lines]) + ("…" if len(wrapped) > lines else "")


@style()
def embed(figure: Figure) -> str:
    """The figure as the `src` of an image."""
    drawing = io.StringIO()
    add_fallback_fonts(figure)
    figure.savefig(drawing, format="svg", metadata=_WITHOUT_DATE[".svg"])
    encoded = base64.b64encode(_NOT_IN_XML.sub("", drawing.getvalue()).encode())
    return f"data:image/svg+xml;base64,{encoded.decode()}"


@style()
def save(figure: Figure, path: Path) -> None:
    """Write the format that the suffix names."""
    add_fallback_fonts(figure)
    figure.savefig(path, metadata=_WITHOUT_DATE.get(path.suffix))


@style()
def fix_layout(figure: Figure) -> None:
    """Lay the figure out once. Otherwise each format does it again, which takes longer than drawing."""
    add_fallback_fonts(figure)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)
