"""A model URI becomes a predictor."""

from dissensus.errors import InputError
from dissensus.serving.packaging import read_mlflow_model
from dissensus.serving.predictor import Predictor
from dissensus.tracking.model_uris import downloaded_model


def load_predictor(uri: str, home: str | None) -> Predictor:
    with downloaded_model(uri, home) as folder:
        try:
            return read_mlflow_model(folder)
        except InputError:
            raise
        except Exception as error:  # each format of weights has its own errors
            cause = str(error).strip().partition("\n")[0][:300]
            raise InputError(
                f"{folder}: the model cannot be loaded ({type(error).__name__}: {cause}). Check that all its "
                "files are there and whole, or run its study again."
            ) from None
