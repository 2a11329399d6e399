import numpy as np
import pandas as pd
import pytest

from dissensus.corpus.corpus import Corpus
from dissensus.corpus.readers import read_corpus, read_frame
from dissensus.corpus.spec import CorpusSpec
from dissensus.corpus.subgroups import SubgroupSpec, check_harmless, harmless_classes, memberships
from dissensus.corpus.tasks import Task
from dissensus.errors import InputError

LABELS = ("content", "grumbling", "furious")
HAPPY = Task(classes={"happy": ["content"], "unhappy": ["grumbling", "furious"]})
CALM = Task(classes={"calm": ["content", "grumbling"], "loud": ["furious"]})


def subgroups_of(cells, column="about"):
    """Each subgroup's rows, as a file with this column gives them. '?' holds those not annotated."""
    rows = range(len(cells))
    frame = pd.DataFrame({"id": rows, "text": "tea", "label": np.resize(LABELS, len(cells)), column: cells})
    table = memberships(read_frame(frame, CorpusSpec(item="id", label="label")), [column])
    assert list(table) == ["item_id", "column", "subgroup"]
    return {name: sorted(map(int, ids)) for name, ids in table.fillna("?").groupby("subgroup")["item_id"]}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Cooks|Guests", " cooks | Cooks", "", None, "Cooks|"], {"Cooks": [0, 1, 4], "Guests": [0]}),
        ([0.5, 0.49, None, 1], {"about": [0, 3], "?": [2]}),
        ([True, False, None], {"about": [0], "?": [2]}),
        (["Yes", "no", "YES"], {"about": [0, 2]}),
        ([1, None, 1], {"about": [0, 2]}),
        ([0, 1, 2, None], {"about 0": [0], "about 1": [1], "about 2": [2]}),
        ([0, 0, 0], {}),
        ([None, None], {}),
    ],
)
def test_kinds_of_column(cells, expected):
    assert subgroups_of(cells) == expected


def test_a_column_may_be_called_group():
    assert subgroups_of(["cooks", "guests"], "group") == {"cooks": [0], "guests": [1]}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"guest {number}" for number in range(3000)], "'about' has 3,000 different values"),
        ([12.5, 80], "neither shares from 0 to 1 nor whole codes"),
    ],
)
def test_columns_that_hold_no_groups_are_refused(cells, message):
    with pytest.raises(InputError, match=message):
        subgroups_of(cells)


def test_an_unknown_column_gets_a_close_match():
    corpus = Corpus("c", pd.DataFrame({"item_id": ["1"], "text": "tea", "targets": "a"}), None, LABELS)
    with pytest.raises(InputError, match="Did you mean 'targets'"):
        memberships(corpus, ["target"])


def test_jigsaw_comments_without_identity_annotators_are_marked(real_data):
    corpus = read_corpus(CorpusSpec(path=real_data / "civil_comments" / "jigsaw_train_head.csv"))
    table = memberships(corpus, ["female", "male"])
    unannotated = corpus.items["item_id"][corpus.items["identity_annotator_count"] == 0]
    assert set(table["item_id"][table["subgroup"].isna()]) == set(unannotated)
    assert (table["subgroup"] == "male").sum() == (corpus.items["male"] >= 0.5).sum() > 0


@pytest.mark.parametrize(
    ("harmless", "task", "expected"),
    [
        (["Content"], Task(), ("content",)),
        (["content"], HAPPY, ("happy",)),
        (["content"], CALM, ()),
        (["calm"], CALM, ("calm",)),
        (["calm"], Task(), ("content", "grumbling")),
        (["calm"], HAPPY, ()),
        (LABELS, Task(), ()),
    ],
)
def test_harmless_classes(harmless, task, expected):
    spec = SubgroupSpec(columns=["about"], harmless=harmless)
    assert harmless_classes(spec, task, LABELS, [HAPPY, CALM]) == expected


@pytest.mark.parametrize(
    ("harmless", "message"), [(["hapy"], "Did you mean 'happy'"), (["happy", "unhappy"], "every label")]
)
def test_harmless_names_are_checked(harmless, message):
    with pytest.raises(InputError, match=message):
        check_harmless(SubgroupSpec(columns=["about"], harmless=harmless), [HAPPY], LABELS)
