"""A small study of simulated votes."""

import yaml

from dissensus.corpus.simulated import simulate_corpus


def write_small_study(folder, change_votes=lambda votes: votes, **blocks):
    """Keywords replace blocks of the study, and None leaves one out."""
    corpus = simulate_corpus(400)
    items = corpus.items.assign(part=["train", "train", "train", "validation", "test"] * 80)
    votes = corpus.votes.drop(columns="weight").merge(items).merge(corpus.annotators)
    folder.mkdir(parents=True, exist_ok=True)
    change_votes(votes).to_csv(folder / "votes.csv", index=False)
    columns = {"item": "item_id", "annotator": "annotator", "label": "label", "split": "part"}
    study = {
        "name": "small",
        "corpus": {"path": "votes.csv", "simulated": True, "attributes": ["temper"], **columns},
        "objective": "f1_weighted",
        "cleaning": "social",
        "long_texts": "start",
        "pooling": "first",
        "split": {"source": "published"},
        "conditions": {"majority": {}},
        "models": {"lr": {"family": "lr", "grid": {"C": [1, 0.01, 10]}}},
        "budgets": {"quick": ["lr"]},
        **blocks,
    }
    study = {key: value for key, value in study.items() if value is not None}
    (folder / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    return folder / "study.yaml"
