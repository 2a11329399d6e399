"""Write a predictor in MLflow's model format. Nothing in it is pickled."""

import warnings
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

from dissensus.models import FAMILIES
from dissensus.serving.predictor import Predictor
from dissensus.serving.wheel import build_wheel

_COMMON_PACKAGES = ("mlflow", "nltk", "numpy", "pandas", "pydantic", "regex", "scikit-learn", "scipy")
_DATA = "predictor"


def write_mlflow_model(predictor: Predictor, folder: Path, metadata: dict[str, object]) -> None:
    model = predictor.model
    # Typed columns would make MLflow refuse whole numbers as doubles, and a column of missing values.
    inputs = [ColSpec("string", "text"), *(ColSpec(AnyType(), name) for name in model.setup.columns)]
    outputs = [ColSpec("string", "label"), *(ColSpec("double", f"p_{name}") for name in model.setup.classes)]
    wheel_name, wheel = build_wheel()
    # A build label such as torch's "+cpu" exists on no public index.
    pins = [
        f"{name}=={version(name).partition('+')[0]}"
        for name in _COMMON_PACKAGES + FAMILIES[model.family].packages
    ]
    with TemporaryDirectory() as scratch, warnings.catch_warnings():
        # MLflow would load the model again to check an example, and a real one may be abusive.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        predictor.save(Path(scratch) / _DATA)
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=Predictor.__module__,
            data_path=str(Path(scratch) / _DATA),
            signature=ModelSignature(Schema(inputs), Schema(outputs)),
            pip_requirements=[*pins, f"wheels/{wheel_name}"],
            metadata=metadata,
        )
    (folder / "wheels").mkdir()
    (folder / "wheels" / wheel_name).write_bytes(wheel)


def read_mlflow_model(folder: Path) -> Predictor:
    return Predictor.load(folder / "data" / _DATA)
