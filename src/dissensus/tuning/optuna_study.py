"""A search's Optuna study, kept in step with MLflow, which has the last word on what is done."""

import optuna
from optuna.trial import TrialState

from dissensus.home import Home, opening_store
from dissensus.tracking.searches import Outcome, settings_of
from dissensus.tuning.space import Space


def open_storage(home: Home) -> optuna.storages.RDBStorage:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with home.lock("stores"), opening_store("Optuna", home.optuna_uri, "DISSENSUS_OPTUNA_STORAGE"):
        return optuna.storages.RDBStorage(home.optuna_uri)


def open_study(
    storage: optuna.storages.BaseStorage, outcome: Outcome, space: Space, search_run_id: str
) -> optuna.Study:
    search = outcome.search
    store = search.curated.store
    name = f"{store.study}/{search.name}/{outcome.key[:8]}"
    study = optuna.create_study(storage=storage, study_name=name, direction="maximize", load_if_exists=True)
    for key, value in {**search.tags, "mlflow_run_id": search_run_id}.items():
        study.set_user_attr(key, value)

    elsewhere = {run.id for run in store.find("RUNNING", search=outcome.key)}  # in another home
    unlinked = {run.id: (number, run) for number, run in sorted(outcome.trials.items())}
    for trial in study.get_trials(deepcopy=False):
        run_id = trial.user_attrs.get("mlflow_run_id", "")
        _, run = unlinked.pop(run_id, (None, None))
        if trial.state == TrialState.RUNNING and run_id not in elsewhere:  # its process was killed
            state = TrialState.COMPLETE if run else TrialState.FAIL
            study.tell(trial.number, run.metrics["objective"] if run else None, state)
    for number, run in unlinked.values():  # the Optuna store is new, or was lost
        settings = settings_of(run)
        study.add_trial(
            optuna.trial.create_trial(
                params={name: settings[name] for name in space.distributions},
                distributions=space.distributions,
                value=run.metrics["objective"],
                user_attrs={"mlflow_run_id": run.id, "trial": number},
            )
        )
        store.log(run.id, tags={"optuna_trial": len(study.get_trials(deepcopy=False)) - 1})
    return study
