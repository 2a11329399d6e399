import html
import random
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest

from dissensus.evaluation.study import Analysis
from dissensus.render.content import Plot, leaves
from dissensus.render.table import Table
from dissensus.report.sections import SECTIONS
from dissensus.report.writing import write_report
from tests.evaluation.made_up import FACTORIAL, TARGETS, jury_results, made_up_results, metadata_results


@pytest.fixture(scope="module")
def factorial():
    return made_up_results(FACTORIAL, {"sharp": 0.4, "blunt": 1.0}, size=900)


@pytest.fixture(scope="module")
def folder(factorial, tmp_path_factory):
    return write_report(factorial, tmp_path_factory.mktemp("report")).parent


@pytest.fixture
def page_of(tmp_path, monkeypatch):
    monkeypatch.setattr(Plot, "save", lambda figure, path: None)  # PDFs take most of the time
    return lambda results: write_report(results, tmp_path).read_text(encoding="utf-8")


def sections_of(results):
    analysis = Analysis(results)
    return {section.anchor: section for build in SECTIONS if (section := build(analysis))}


def test_results_has_the_documented_columns(folder):
    results = pd.read_csv(folder / "results.csv")
    assert (
        " ".join(results)
        == "condition tested_on model slice metric value ci_low ci_high n trials champion run_id"
    )
    assert (results["champion"] == (results["model"] == "sharp")).all()
    assert {"accuracy", "f1_weighted", "f1_macro", "auc", "auc_ovo", "ece", "ece_raw"} <= set(
        results["metric"]
    )
    assert "interaction" in set(pd.read_csv(folder / "contrasts.csv")["contrast"])
    assert len(pd.read_csv(folder / "costs.csv")) == 10


def test_the_page_is_self_contained_and_everything_on_it_is_also_a_file(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert page.count("<img") == len(list(folder.glob("figures/*.pdf"))) > 0
    for suffix in ("csv", "md", "tex"):
        files = list(folder.glob(f"tables/*.{suffix}"))
        assert page.count("<table") == len(files) - 1 > 0  # best-models repeats rows of the others
        assert all("simulated" in file.read_text(encoding="utf-8") for file in files)


def test_the_split_of_the_cost_leads_the_page_with_its_computed_figure(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    part = pd.read_csv(folder / "contrasts.csv").query(
        "contrast == 'test_set_part' and versus_condition == 'multi-majority' and model == 'sharp'"
    )
    assert page.index(f"testing on them costs {part['value'].item():.3f}") < page.index("<section")
    assert re.findall(r'<section id="([^"]*)', page)[:2] == ["choice", "cross-testing"]


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="pdflatex is absent")
def test_the_tables_compile(folder):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "tables.tex"]
    assert subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode == 0


def test_a_second_report_is_the_same(factorial, folder, page_of, tmp_path):
    page_of(factorial)
    for name in ("results.csv", "contrasts.csv", "report.html"):
        assert (tmp_path / name).read_bytes() == (folder / name).read_bytes()


@pytest.mark.parametrize("kept", [0, 1, 3, 6])
def test_any_subset_of_cells_renders_with_the_rest_missing(factorial, page_of, tmp_path, kept):
    evaluations = random.Random(kept).sample(factorial.evaluations, kept)
    page = page_of(replace(factorial, evaluations=evaluations))
    assert f"{10 - kept} of 10 combinations" in page
    assert ">missing<" in page
    assert set(pd.read_csv(tmp_path / "results.csv")["run_id"].dropna()) == {e.run_id for e in evaluations}


def test_a_cell_that_cannot_exist_is_not_missing(page_of):
    results = made_up_results({"conditions": {"plain": {}}}, size=300)
    kept = [e for e in results.evaluations if e.model != "blunt"]
    corpus = replace(results.corpus, simulated=False, name="Reviews")
    page = page_of(replace(results, corpus=corpus, evaluations=kept, inapplicable={("plain", "blunt")}))
    assert "missing" not in page
    assert "simulated" not in page.lower()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [3, 12])
def test_a_tiny_test_set_renders_without_a_nan(page_of, size):
    page = page_of(made_up_results(TARGETS, {"sharp": 0.1}, size=size))
    assert "Weighted F1" in page
    assert not re.search(r"\bnan\b", re.sub('src="[^"]*"', "", page))


def test_users_text_stays_text(page_of):
    classes = ("<script>x</script>", "$x^$ & 中", "macro")
    design = {"title": "<b>Bold</b>", "conditions": {"plain": {}}, "report": {"boundary": classes[:2]}}
    page = page_of(made_up_results(design, {"sharp": 0.4}, size=300, classes=classes))
    assert "<script" not in page
    assert "<b>" not in page
    assert all(html.escape(text) in page for text in (*classes, "<b>Bold</b>"))


def test_sections_appear_only_where_the_study_supports_them():
    pure = sections_of(made_up_results({"conditions": {"pure": {"agreement": "unanimous"}}}, {"sharp": 0.4}))
    assert list(pure) == ["choice", "best", "human", "models", "data", "costs"]
    targets = sections_of(jury_results())
    assert targets.keys() - pure.keys() == {"juries", "disagreement", "training", "seeds"}
    assert "The jury strict" in targets["juries"].findings[0]
    assert re.search("as .heads. in place of .hard. lowers its weighted F1", targets["training"].findings[0])


def test_a_leaking_condition_is_marked_everywhere_and_never_the_best():
    sections = sections_of(metadata_results())
    content = [leaf for section in sections.values() for leaf in leaves(section.blocks)]
    tables = [leaf for leaf in content if isinstance(leaf, Table)]
    texts = [
        cell
        for t in tables
        for row in (t.header, [t.caption], *t.rows)
        for cell in row
        if isinstance(cell, str)
    ]
    named = [text for text in texts if re.search(r"(^|on )all($|[,:]| \()", text)]
    assert named
    assert all("all (leaking)" in text for text in named)
    assert "leak the label" in sections["metadata"].findings[-1]
    for name in ("best", "disagreement", "human"):
        assert not re.search(r"all\)|leaking", sections[name].findings[0])


def test_importing_the_package_loads_no_plotting():
    code = "import sys, dissensus.report; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_published_figure_that_the_study_does_not_measure_is_named(factorial):
    report = factorial.study.report
    figures = [report.paper.figures[0].model_copy(update={"metric": "f1_wieghted"})]
    report = report.model_copy(update={"paper": report.paper.model_copy(update={"figures": figures})})
    results = replace(factorial, study=factorial.study.model_copy(update={"report": report}))
    assert "has no f1_wieghted on the slice all" in sections_of(results)["paper"].blocks[1].note


@pytest.mark.parametrize(
    ("shift", "above", "inside"), [(-0.2, 1, "none"), (-0.001, 1, 1), (0.001, 0, 1), (0.2, 0, "none")]
)
def test_a_lead_over_the_paper_is_set_against_the_interval(factorial, shift, above, inside):
    ours, report = Analysis(factorial).score("multi-pure", "sharp").value, factorial.study.report
    figures = [report.paper.figures[0].model_copy(update={"value": value}) for value in (ours + shift, 0.1)]
    paper = report.paper.model_copy(update={"figures": figures, "note": "The splits differ."})
    report = report.model_copy(update={"paper": paper})
    results = replace(factorial, study=factorial.study.model_copy(update={"report": report}))
    [finding] = sections_of(results)["paper"].findings
    assert f"in {above} of 1 comparison. In {inside} of the 1," in finding
    assert finding.endswith("The splits differ.")


def test_without_intervals_no_published_figure_is_within_the_noise():
    few_groups = made_up_results(FACTORIAL, {"sharp": 0.4}, size=300, groups=5)
    [finding] = sections_of(few_groups)["paper"].findings
    assert finding.endswith("of 1 comparison.")


def test_without_intervals_a_finding_gives_the_value_alone():
    few_groups = made_up_results(FACTORIAL, {"sharp": 0.4}, size=300, groups=5)
    findings = " ".join(text for section in sections_of(few_groups).values() for text in section.findings)
    assert re.search(r"0\.\d{3}", findings)
    assert "95% CI" not in findings


def missing_the_furious(evaluation):
    frame = evaluation.predictions.copy()
    frame.loc[frame.index % 4 > 0, "p_furious"] = 0
    shares = frame.filter(regex="^p_")
    frame[shares.columns] = shares.div(shares.sum(axis=1), axis=0)
    return replace(evaluation, predictions=frame)


def test_a_class_that_any_best_model_mostly_misses_is_a_finding():
    results = made_up_results({"conditions": {"first": {}, "second": {}}}, {"sharp": 0.2}, size=900)

    def weak_classes(*evaluations):
        sections = sections_of(replace(results, evaluations=list(evaluations)))
        return [
            found
            for name in ("choice", "best")
            for found in sections[name].findings
            if "a class" in found or "weak class" in found
        ]

    first, second = results.evaluations
    assert not weak_classes(first, second)

    furious = missing_the_furious(second).predictions.query("split == 'test' and label == 'furious'")
    recall = (furious.filter(regex="^p_").idxmax(axis=1) == "p_furious").mean()
    [finding] = weak_classes(missing_the_furious(second))
    assert f"finds only {recall:.1%}" in finding
    assert finding.endswith(f"of the {len(furious)} test items labelled furious.")

    [finding] = weak_classes(first, missing_the_furious(second))
    assert re.search("misses most of a class when it is trained as .second", finding)


def test_an_ensemble_that_wins_is_shown_beside_the_best_single_model():
    results = made_up_results(
        {"conditions": {"all": {}}, "models": {"joint": {"family": "ensemble"}}},
        {"joint": 0.3, "good": 0.6, "poor": 2},
    )
    members = {"joint": ("good", "poor")}
    results = replace(
        results, evaluations=[replace(e, members=members.get(e.model, ())) for e in results.evaluations]
    )
    alone = Analysis(results).score("all", "good").value
    assert (
        f"best single model by validation, good, reaches {alone:.3f}"
        in sections_of(results)["best"].findings[0]
    )


def test_the_first_screen_is_the_answer_and_the_rest_is_folded(folder):
    page, results = (folder / "report.html").read_text(encoding="utf-8"), pd.read_csv(folder / "results.csv")
    first, rest = page.partition("<main>")[2].split("<details", 1)
    assert "-multi-" in re.search("Use <code>(models:/[^<]*@champion)", first)[1]
    assert (first.count("<img"), first.count("<table")) == (1, 2)
    assert 1 <= first.count("<li>") <= 5
    assert all(text in first for text in ("baseline (no text)", "one annotator", "interaction"))
    own = results.query(
        "model == 'sharp' and condition == tested_on and slice == 'all' and metric == 'f1_weighted'"
    )
    assert all(
        f"{value:.3f}" in first for value in own["value"][~own["condition"].str.contains("sampled|small")]
    )
    assert rest.count("<section") == rest.count('class="topic"') - 1


def test_what_speaks_against_the_headline_comes_before_it(page_of):
    page = page_of(made_up_results({"conditions": {"plain": {}}}, {"sharp": 0.2}, size=600, groups=5))
    assert page.index("Too few groups") < page.index("Use <code>")
    guessing = page_of(made_up_results({"conditions": {"plain": {}}}, {"blind": 500}, size=600))
    assert guessing.index("No model is fit to deploy") < guessing.index("<table")
    assert "Use <code>" not in guessing


def test_with_one_model_no_table_on_the_page_repeats_another(page_of):
    page = page_of(made_up_results({"conditions": {"plain": {}}}, {"sharp": 0.4}, size=600))
    captions = re.findall('<p class="caption">([^<]*)', page)
    assert any("best model of each condition" in caption for caption in captions)
    assert not any(
        re.search(r"^plain: \d+ test items|every model|task, with", caption) for caption in captions
    )
