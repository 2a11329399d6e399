import base64
import csv
import io
import shutil
import subprocess
import warnings
from math import nan
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from dissensus.render.charts import interval_chart
from dissensus.render.diagnostics import confusion_figure, reliability_diagram
from dissensus.render.fonts import add_fallback_fonts
from dissensus.render.latex import escape, latex_document, to_latex
from dissensus.render.plotting import embed, marked, save
from dissensus.render.table import Difference, PValue, Share, Table, show, to_frame, to_markdown, write_csv
from dissensus.stats.bootstrap import Estimate
from tests.stats.drawn import scored

AWKWARD = [
    "=1+1",
    "@sum",
    "-x",
    "[a]",
    "*b*",
    "<i>|`&amp;",
    "50% $x^$ _{#~\\",
    "größe ñ ą 中文 🙂",
    "a\rb\n\nc\x00",
]


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (None, "missing"),
        (12345, "12,345"),
        (Estimate(0.8126, 0.798, 0.827), "0.813 [0.798, 0.827]"),
        (Estimate(nan, nan, nan), "n/a"),
        (Difference(-0.0001, -0.02, 0.01), "0.000 [\N{MINUS SIGN}0.020, +0.010]"),
        (PValue(0.0001), "<0.001"),
        (PValue(nan), "n/a"),
        (Share(0.426), "42.6%"),
    ],
)
def test_how_cells_read(cell, text):
    assert show(cell) == text


def test_a_spreadsheet_gets_numbers_as_numbers_and_no_formula(tmp_path):
    rows = [["=1+1", Difference(-0.1, -0.2, 0.0), 3], ["a\r=b", None, None]]
    write_csv(to_frame(Table("t", "", ["@name", "gain", "n"], rows)), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [
            ["'@name", "gain", "gain: CI low", "gain: CI high", "n"],
            ["'=1+1", "-0.1", "-0.2", "0", "3"],
            ["a\r=b", "", "", "", ""],
        ]


@given(st.text("ab |*_`[]()<>&;#\\!~$\n", max_size=12))
def test_markdown_cells_stay_text(text):
    html = MarkdownIt().enable("table").render(to_markdown(Table("t", "c", ["a", "b"], [[text, 1]])))
    first, second = ElementTree.fromstring(f"<div>{html}</div>").iter("td")
    assert (first.text or "", len(first), second.text) == (" ".join(text.split()), 0, "1")


def test_latex_keeps_the_text():
    assert escape("é_5% 中") == r"\'{e}\_5\% \anychar{中}{4E2D}"


def test_a_large_table_continues_and_loses_no_cell():
    rows = [[f"row {row}", *(row + column / 100 + 0.001 for column in range(12))] for row in range(40)]
    latex = to_latex(Table("t", "Large", ["name", *"abcdefghijkl"], rows))
    assert latex.count(r"\begin{table}") == 4
    assert all(latex.count(f" {cell:.3f} ") == 1 for row in rows for cell in row[1:])


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="pdflatex is absent")
def test_latex_compiles_whatever_the_cells_hold(tmp_path):
    characters = "".join(map(chr, range(0x500)))
    texts = [*AWKWARD, "x" * 5000, *(characters[start : start + 40] for start in range(0, 0x500, 40))]
    tables = [
        Table(f"t_{i}", text, [text, "b"], [[text, -0.1], [text, None]], text, (0,))
        for i, text in enumerate(texts)
    ]
    (tmp_path / "tables.tex").write_text(latex_document("".join(AWKWARD), tables), encoding="utf-8")
    for _ in range(2):  # the second run reads the captions back
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "tables.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
        assert done.returncode == 0, done.stdout[-1500:].decode(errors="replace")


def test_a_chart_shows_labels_as_they_are_and_marks_what_is_missing():
    series = {"_lr": [Estimate(0.5, 0.4, 0.6), None], "$x^$": [None, None]}
    source = embed(marked(interval_chart(["<b>中\x01", "$5 or $10"], series, "F1"), True))
    texts = set(ElementTree.fromstring(base64.b64decode(source.partition(",")[2])).itertext())
    assert {"_lr", "$x^$", "<b>中", "$5 or $10", "missing", "Simulated data"} <= texts


def test_one_models_figures_are_saved_as_png(tmp_path):
    probabilities = np.array([[0.9, 0.1], [0.3, 0.7]])
    save(reliability_diagram(scored(np.array([0, 0]), probabilities)), tmp_path / "r.png")
    save(confusion_figure(np.array([[1, 1], [0, 0]]), ["$x^$", "long " * 50]), tmp_path / "c.png")
    assert [path.read_bytes()[:4] for path in tmp_path.iterdir()] == [b"\x89PNG"] * 2


def test_a_class_that_is_a_negative_number_is_written_as_it_is(tmp_path):
    write_csv(pd.DataFrame({"class": ["-1", "-1+1", "-1\n"]}), tmp_path / "classes.csv")
    assert pd.read_csv(tmp_path / "classes.csv", dtype=str)["class"].tolist() == ["-1", "'-1+1", "'-1\n"]


def test_no_two_series_of_a_chart_look_alike():
    series = {f"model {n}": [Estimate(0.5, 0.4, 0.6)] * 2 for n in range(12)}
    [axes] = interval_chart(["pure", "majority"], series, "Weighted F1").axes
    drawn = [line for line in axes.lines if line.get_marker() not in ("None", "", "|")]
    assert len({(line.get_color(), line.get_marker()) for line in drawn}) == len(series)


def test_a_name_in_another_script_gets_an_installed_font_that_has_it(monkeypatch):
    stix = font_manager.findfont("STIXGeneral")
    letter = chr(min(set(FT2Font(stix).get_charmap()) & set(range(0x1D4B6, 0x1D4BA))))
    monkeypatch.setattr("dissensus.render.fonts.findSystemFonts", lambda: [str(stix)])
    figure = interval_chart([letter], {"score": [Estimate(0.5, 0.4, 0.6)]}, "F1")
    add_fallback_fonts(figure)
    with warnings.catch_warnings(action="error"):  # a missing glyph is a warning
        figure.savefig(io.BytesIO(), format="png")
