"""Running under `mlflow run`."""

import os

import psutil


def leave_launcher() -> None:
    """Let go of the launcher's run, and go to the folder where the user typed the command.

    The launcher starts us in the project's folder, or in a throwaway clone. Relative paths in parameters
    and in MLFLOW_TRACKING_URI mean the user's folder, and there they name the launcher's own database.
    """
    run_id = os.environ.pop("MLFLOW_RUN_ID", None)
    os.environ.pop("MLFLOW_EXPERIMENT_ID", None)
    if run_id is None or not os.environ.pop("DISSENSUS_LAUNCHED", None):
        return
    for ancestor in psutil.Process().parents():
        if ancestor.environ().get("MLFLOW_RUN_ID") != run_id:
            os.chdir(ancestor.cwd())
            return
