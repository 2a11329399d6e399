"""The full classical grids of `ambiguity`, beside GridSearchCV on the same grid, split and cores.

    python benchmarks/grids.py --data dataset.json

Each side is a fresh process that starts from the curated items. Ours tracks every trial and stores the
winners. The peer cleans and lemmatises each text once, and is given the vocabulary, so that both fit the
same features.
"""

import argparse
import json
import pickle
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from commands import DISSENSUS, measure
from harness import in_own_process, print_head, print_row

MODELS = ("lr", "rf", "lgbm")


def open_curated(home: Path, data: str):
    from dissensus.home import find_home
    from dissensus.studies.plan import make_plan
    from dissensus.tracking.curated import find_curated
    from dissensus.tracking.store import Store

    plan = make_plan("ambiguity", data=data, budget="full")
    return plan, find_curated(Store(find_home(home), "ambiguity"), plan)


def brief_peer(home: Path, data: str, condition: str) -> None:
    from dissensus.models.features.tfidf import Tfidf, TfidfSettings

    plan, curated = open_curated(home, data)
    train, validation = curated.training(condition), curated.holdout(condition, "validation").own
    tfidf = Tfidf.learn(train.texts("social"), TfidfSettings(stop_words=True, lemmas=True))
    brief = {
        "texts": [*train.table["text"], *validation.table["text"]],
        "labels": [*train.labels, *validation.labels],
        "folds": [-1] * len(train) + [0] * len(validation),
        "vocabulary": tfidf.vocabularies["words"].terms,
        "grids": {model: plan.model_spec(model).grid for model in MODELS},
    }
    (home / "brief.pickle").write_bytes(pickle.dumps(brief))


def search_with_scikit_learn(home: Path, cores: int) -> None:
    import numpy as np
    from lightgbm import LGBMClassifier
    from nltk.corpus import stopwords
    from nltk.stem import WordNetLemmatizer
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV, PredefinedSplit
    from sklearn.pipeline import Pipeline

    from dissensus.corpus.text import clean, words

    brief = pickle.loads((home / "brief.pickle").read_bytes())
    stop, lemmatize = set(stopwords.words("english")), WordNetLemmatizer().lemmatize
    texts = [" ".join(lemmatize(w) for w in words(clean(text)) if w not in stop) for text in brief["texts"]]
    tfidf = TfidfVectorizer(
        token_pattern=r"\S+", ngram_range=(1, 2), sublinear_tf=True, vocabulary=brief["vocabulary"]
    )
    boosting = {"min_child_samples": 10, "colsample_bytree": 0.5, "reg_lambda": 1, "force_row_wise": True}
    estimators = {
        "lr": LogisticRegression(max_iter=1_000),
        "rf": RandomForestClassifier(random_state=0),
        "lgbm": LGBMClassifier(**boosting, random_state=0, deterministic=True, n_jobs=1, verbose=-1),
    }
    winners = {}
    for name, estimator in estimators.items():
        grid = {f"model__{setting}": values for setting, values in brief["grids"][name].items()}
        pipeline = Pipeline([("tfidf", tfidf), ("model", estimator)])
        search = GridSearchCV(
            pipeline, grid, scoring="f1_weighted", cv=PredefinedSplit(brief["folds"]), n_jobs=cores
        )
        # A forest draws its samples in another way where there are weights, and ours always has them.
        search.fit(texts, brief["labels"], model__sample_weight=np.ones(len(texts)))
        settings = {key.removeprefix("model__"): value for key, value in search.best_params_.items()}
        fitting = search.cv_results_["mean_fit_time"].sum() + search.cv_results_["mean_score_time"].sum()
        winners[name] = settings, search.best_score_, fitting
    (home / "peer.json").write_text(json.dumps(winners))


def our_winners(home: Path, data: str, condition: str) -> dict:
    from dissensus.tracking.searches import find_outcomes, settings_of

    plan, curated = open_curated(home, data)
    return {
        outcome.search.model: (
            {name: settings_of(outcome.winner)[name] for name in outcome.search.spec.grid},
            outcome.winner.metrics["objective"],
            sum(trial.metrics["seconds"] for trial in outcome.trials.values()),
        )
        for outcome in find_outcomes(curated, plan, [condition], list(MODELS))
    }


def main() -> None:
    from dissensus.cores import available_cores

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", default="", help="HateXplain; it is downloaded if this is left out")
    parser.add_argument("--condition", default="binary-pure")
    parser.add_argument("--peer", type=Path, help=argparse.SUPPRESS)
    options, cores = parser.parse_args(), available_cores()
    if options.peer:
        return search_with_scikit_learn(options.peer, cores)
    with TemporaryDirectory() as folder:
        home = Path(folder)
        study = ["ambiguity", "--data", options.data, "--home", home, "--budget", "full"]
        measure(DISSENSUS, "curate", *study)
        in_own_process(brief_peer, home, options.data, options.condition)
        narrowed = ["--models", ",".join(MODELS), "--conditions", options.condition]
        ours = measure(DISSENSUS, "tune", *study, *narrowed, "--workers", cores)
        peer = measure(sys.executable, __file__, "--peer", home)
        our_best = in_own_process(our_winners, home, options.data, options.condition)
        peer_best = json.loads((home / "peer.json").read_text())
    print_head("Grid", "Dissensus", "GridSearchCV", "Ratio", "Same winner", "Its validation F1")
    for name in MODELS:
        (settings, score, seconds), (peer_settings, peer_score, peer_seconds) = (
            our_best[name],
            peer_best[name],
        )
        timings = f"{seconds:.0f} s", f"{peer_seconds:.0f} s", f"{peer_seconds / seconds:.2f}x"
        print_row(
            f"{name}, sum of its fits", *timings, settings == peer_settings, f"{score:.4f}, {peer_score:.4f}"
        )
    timings = f"{ours.seconds:.0f} s", f"{peer.seconds:.0f} s", f"{peer.seconds / ours.seconds:.2f}x"
    print_row(f"all three, wall time on {cores} cores", *timings, "", "")


if __name__ == "__main__":
    main()
