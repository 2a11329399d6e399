from pathlib import Path

import pytest

from dissensus.errors import InputError
from dissensus.models import model_class
from dissensus.models.base import Setup
from dissensus.studies.loading import bundled_studies, load_study
from dissensus.studies.plan import make_plan
from dissensus.studies.schema import ReportSpec
from dissensus.tuning.space import Space

BASE = "name: mine\ncorpus: {path: votes.csv}\nconditions: {all: {}}\n"
EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.yaml"))


@pytest.mark.parametrize("budget", ["quick", "full"])
@pytest.mark.parametrize("study", [*bundled_studies(), *EXAMPLES], ids=lambda study: Path(study).stem)
def test_every_model_of_every_shipped_study_is_valid(study, budget):
    plan = make_plan(study, budget=budget)
    assert {"lr", "rf", "lgbm", "gru", "albert", "bert", "minilm"} <= set(plan.study.models)
    for name in plan.study.models:
        spec = plan.model_spec(name)
        for values in Space(spec, 0).extremes:
            model = model_class(spec.family)(Setup(classes=("a", "b")), spec.settings | values)
            assert values.items() <= model.settings.model_dump().items()


def test_the_budgets_of_the_2x2_study():
    quick, full = (make_plan("ambiguity", budget=budget) for budget in ("quick", "full"))
    assert (quick.models[-1], full.models[-3:]) == ("minilm", ["minilm", "albert", "ensemble"])
    assert [Space(quick.model_spec(name), 0).size for name in ("gru", "minilm")] == [2, 1]
    assert [Space(full.model_spec(name), 0).size for name in ("lr", "gru", "albert")] == [12, 10, 10]
    assert quick.model_spec("minilm").settings["epochs"] == 2
    first = Space(quick.model_spec("albert"), 0).fixed[0]
    assert (first["learning_rate"], first["epochs"], first["batch_size"]) == (2e-5, 3, 32)


def test_yaml_is_read_as_people_mean_it(tmp_path):
    path = tmp_path / "study.yaml"
    extra = "tasks: {t: {classes: {no: [off, 007], 1: [yes, 1.0]}}}\n"
    extra += "models: {m: {family: gru, settings: {learning_rate: 2e-5}}}"
    path.write_text(BASE + extra, encoding="utf-8-sig", newline="\r\n")
    study = load_study(path)
    assert study.tasks["t"].classes == {"no": ["off", "007"], "1": ["yes", "1.0"]}
    assert study.models["m"].settings == {"learning_rate": 2e-5}
    assert study.corpus.path == tmp_path / "votes.csv"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no study file"),
        ("text,label\nhello,1\n", "dissensus init"),
        (BASE + "name: again", "line 4: 'name' is given twice"),
        (BASE + "split: [", "line 4"),
        (BASE + "splt: {}", "unknown key 'splt'. Did you mean 'split'"),
        (BASE + "split: {shares: [0.5, 0.2, 0.2]}", "add up to 0.9"),
        (BASE.replace("{}", "{agreement: pure}"), "conditions.all.agreement: .*'unanimous'.*got 'pure'"),
        (BASE.replace("{}", "{task: binary}"), "conditions.all.task: unknown task 'binary'"),
        (BASE.replace("{}", "{train_on_ties: true}"), "set 'target: soft'"),
        (BASE.replace("mine", "../mine"), "must be 1 to 80 letters"),
        (BASE + "models: {m: {family: lr, settings: {C: 5}, grid: {C: [1, 2]}}}", "5 is not among"),
        (BASE + "review: {review_budget: 0.1, target_error: 0.1}", "not both"),
        (BASE + "review: {review_budget: 20}", "less than or equal to 1"),
        (BASE + "models: {m: {family: cascade, members: [lr]}}", "needs two 'members'"),
        (BASE + "models: {m: {family: lr, prune: true}}", "stops a neural trial"),
        (BASE + "budgets: {quick: [lgb]}", "Did you mean 'lgbm'"),
    ],
)
def test_a_bad_study_file_gets_one_message(tmp_path, text, message):
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(InputError, match=f"study.yaml.*{message}"):
        load_study(tmp_path / "study.yaml")


def test_options_as_they_are_typed():
    plan = make_plan("ambiguity", budget="Full", models="GRU, lr,gru", trials="albert=1, 4")
    assert plan.models == ["gru", "lr"]
    assert [Space(plan.model_spec(name), 0).size for name in ("albert", "gru", "lr")] == [1, 4, 12]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "albrt"}, "Did you mean 'albert'"),
        ({"conditions": "binary_pure"}, "Did you mean 'binary-pure'"),
        ({"budget": "fast"}, "quick, full"),
        ({"trials": "0"}, "--trials takes"),
        ({"trials": "gru=x"}, "--trials takes"),
        ({"workers": -1}, "--workers must"),
        ({"workers": 2, "scheduler": "tcp://127.0.0.1:8786"}, "Give one of them"),
        ({"seeds": 0}, "--seeds must"),
        ({"data": "nowhere.json"}, "does not exist"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        make_plan("ambiguity", **options)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("simple_pure: binary-pure", "simple_pure: binary-majority", "only the first must"),
        ("size: multiclass-pure", "size: 200", "needs 'size: multiclass-pure'"),
    ],
)
def test_the_conditions_of_a_2x2_design_must_fit_their_roles(tmp_path, right, wrong, message):
    (tmp_path / "study.yaml").write_text(bundled_studies()["demo"].read_text().replace(right, wrong))
    with pytest.raises(InputError, match=message):
        load_study(tmp_path / "study.yaml")


def test_the_bundled_names_are_those_of_the_interface():
    assert set(bundled_studies()) == {
        "lewidi-csc",
        "lewidi-mp",
        "lewidi-convabuse",
        "demo",
        "ambiguity",
        "boundary",
        "metadata",
        "metadata-hatexplain",
        "best",
    }


def test_a_boundary_is_found_in_any_spelling():
    report = ReportSpec(boundary=("Furious", "grumbling "))
    assert report.boundary_among(["content", "grumbling", "furious"]) == ["grumbling", "furious"]
    assert report.boundary_among(["content", "furious"]) == []
