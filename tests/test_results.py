"""The figures in the manual are those of the committed tables."""

import re

import pandas as pd
import pytest

from tests.manual import PROJECT

FOLDER = PROJECT / "docs" / "results"
ESTIMATE = re.compile(r"(-?\d\.\d{3}) \[(-?\d\.\d{3}), (-?\d\.\d{3})\]")


@pytest.mark.parametrize("page", ["README.md", "docs/results.md"])
def test_every_estimate_is_a_row_of_a_table(page):
    rows = pd.concat(pd.read_csv(path)[["value", "ci_low", "ci_high"]] for path in FOLDER.rglob("*.csv"))
    known = {tuple(float(f"{number:.3f}") for number in row) for row in rows.dropna().to_numpy()}
    text = (PROJECT / page).read_text().replace("\N{MINUS SIGN}", "-")
    shown = {tuple(map(float, found)) for found in ESTIMATE.findall(text)}
    assert shown
    assert shown <= known


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.csv")), ids=lambda path: path.stem)
def test_a_table_holds_aggregates_and_one_champion_per_condition(path):
    table = pd.read_csv(path)
    columns = "condition tested_on model slice metric value ci_low ci_high n trials champion run_id"
    assert list(table) == columns.split()
    champions = table[table["champion"]].groupby("condition")["model"].nunique()
    assert champions.to_dict() == dict.fromkeys(table["condition"], 1)
