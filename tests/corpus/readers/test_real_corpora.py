import pytest

from dissensus import read_corpus
from dissensus.corpus.tally import tally
from dissensus.corpus.tasks import Task
from dissensus.stats.agreement import krippendorff_alpha

READINGS = {
    "hatexplain": {},
    "davidson": {"text": "tweet", "counts": ["hate_speech", "offensive_language", "neither"]},
    "hatecheck/all_annotations.csv": {"text": "test_case", "votes": [f"label_{n}" for n in range(1, 11)]},
    "sbic": {"text": "post", "item": "post", "annotator": "WorkerId", "label": "offensiveYN"},
    "dices": {
        "text": ["instance.user_prompt", "instance.response"],
        "vote_list": "annotations.safety.individual_human_scores",
    },
    "lewidi/convabuse": {},
}
BINARY = Task(classes={"normal": ["normal"], "toxic": ["offensive", "hatespeech"]})


@pytest.fixture(scope="module")
def corpora(real_data):
    return {name: read_corpus(real_data / name, **options) for name, options in READINGS.items()}


@pytest.mark.parametrize(
    ("name", "task", "figures", "alpha"),
    [
        ("hatexplain", Task(), (20_148, 60_444, 9_845, 919), 0.4597),
        ("hatexplain", BINARY, (20_148, 60_444, 13_761, 0), 0.5613),
        ("davidson", Task(), (24_783, 80_383, 17_482, 0), 0.5428),
        ("hatecheck/all_annotations.csv", Task(), (3_901, 19_505, 3_611, 0), 0.9285),
        ("sbic", Task(), (4_666, 12_325, 2_860, 324), 0.5838),
        ("lewidi/convabuse", Task(), (4_050, 12_168, 2_897, 360), 0.4355),
    ],
)
def test_items_votes_unanimous_ties_and_alpha(corpora, name, task, figures, alpha):
    corpus = corpora[name]
    votes = task.map_votes(corpus.votes, corpus.classes)
    counted = tally(votes, corpus.items["item_id"], task.class_names(corpus.classes))
    assert (len(corpus.items), counted.totals.sum(), counted.unanimous.sum(), counted.tied.sum()) == figures
    assert krippendorff_alpha(counted.counts) == pytest.approx(alpha, abs=5e-5)


def test_hatexplain_has_its_split_and_platforms(corpora):
    items = corpora["hatexplain"].items
    assert items["split"].value_counts().to_dict() == {"train": 15_383, "validation": 1_922, "test": 1_924}
    assert items["platform"].value_counts().to_dict() == {"gab": 11_093, "twitter": 9_027, "nf": 28}


def test_sbic_keeps_long_worker_ids_and_their_attributes(corpora):
    corpus = corpora["sbic"]
    assert "2428559182657536645" in set(corpus.annotators["annotator"])
    assert {"annotatorGender", "annotatorPolitics", "annotatorAge"} <= set(corpus.annotators)
    assert (corpus.votes.groupby("item_id").size() == 1).sum() == 481
    assert corpus.dropped["blank votes"] == 241


def test_jigsaw_is_recognised(real_data):
    corpus = read_corpus(real_data / "civil_comments/jigsaw_train_head.csv")
    shares = tally(corpus.votes, corpus.items["item_id"], corpus.classes).shares
    assert (len(shares), (shares[:, 1] >= 0.5).sum()) == (99, 8)
    assert {"toxicity_annotator_count", "comment_count", "likes", "rating"} <= set(corpus.metadata_columns)


def test_shares_without_a_count(real_data):
    corpus = read_corpus(real_data / "civil_comments/balanced_5000.csv", share="toxicity")
    counted = tally(corpus.votes, corpus.items["item_id"], corpus.classes)
    assert (corpus.counted, counted.tied.sum(), (counted.shares[:, 1] >= 0.5).sum()) == (False, 659, 2_500)
    assert corpus.items["insult"].dtype == float


def test_hatecheck_gold_and_majority_labels_are_no_annotators(corpora, real_data):
    name = "hatecheck/all_annotations.csv"
    assert read_corpus(real_data / name, text="test_case", votes=["label_*"]).votes.equals(
        corpora[name].votes
    )


def test_dices_is_a_wrapped_list(corpora):
    corpus = corpora["dices"]
    counted = tally(corpus.votes, corpus.items["item_id"], corpus.classes)
    assert (len(corpus.items), counted.totals.sum()) == (990, 72_103)
    assert krippendorff_alpha(counted.counts) == pytest.approx(0.143, abs=5e-4)


def test_lewidi_s_annotators_come_from_their_own_file(real_data):
    folder = real_data / "lewidi/mp"
    people = read_corpus(
        folder / "MP_dev.json.xz", annotator_file=folder / "MP_annotators_meta.json.xz"
    ).annotators
    assert people.set_index("annotator").loc["Ann0", ["Age", "Gender"]].tolist() == ["19", "Female"]
