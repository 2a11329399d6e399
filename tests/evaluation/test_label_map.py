import pytest

from dissensus.errors import InputError
from dissensus.evaluation.label_map import map_labels
from dissensus.stats.predictions import Predictions

THREE = ("content", "grumbling", "furious")


def test_probabilities_add_up_and_namesakes_map_by_themselves():
    found = map_labels([(["cross"], ["Furious", "grumbling"])], ["cross", "Content"], THREE)
    assert found.classes == ("cross", "Content")
    assert found.apply(Predictions.of([[0.4, 0.35, 0.25]], THREE)).probabilities.tolist() == [[0.6, 0.4]]


@pytest.mark.parametrize(
    "entries",
    [[(["grumbling", "furious"], ["cross"])], [(["furious"], ["cross"]), (["grumbling"], ["cross"])]],
)
def test_labels_of_one_class_are_merged(entries):
    found = map_labels(entries, THREE, ["content", "cross"])
    assert found.task.classes == {"content": ["content"], "grumbling+furious": ["grumbling", "furious"]}


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"calm": ["content"]}, "no class for the labels cross"),
        ({"calm": ["content"], "cross": ["furious"]}, "no label stands for the model's classes grumbling"),
        ({"clam": ["content"]}, "Did you mean 'calm'"),
        ({"calm": ["contnet"]}, "Did you mean 'content'"),
        ({"calm": THREE[:2], "cross": THREE[1:]}, "calm, cross share the class 'grumbling'"),
        ({"calm": THREE, "cross": THREE}, "every label maps to the same classes"),
    ],
)
def test_refusals(entries, message):
    with pytest.raises(InputError, match=f"^--map: .*{message}"):
        map_labels([([label], classes) for label, classes in entries.items()], ["calm", "cross"], THREE)
