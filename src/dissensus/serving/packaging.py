"""Write a predictor in MLflow's model format. Nothing in it is pickled."""

import json
import warnings
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

from dissensus.errors import InputError, first_line
from dissensus.models.base import Setup
from dissensus.models.family import find_family
from dissensus.serving.predictor import NOT_GIVEN, PARAMETERS, Predictor
from dissensus.serving.wheel import build_wheel
from dissensus.stats.predictions import class_columns

_COMMON_PACKAGES = ("mlflow", "nltk", "numpy", "pandas", "pydantic", "regex", "scikit-learn", "scipy")
_DATA = "predictor"


def write_mlflow_model(predictor: Predictor, folder: Path, metadata: dict[str, object]) -> None:
    with TemporaryDirectory(dir=folder.parent) as scratch:
        predictor.save(Path(scratch) / _DATA)
        package(Path(scratch) / _DATA, folder, metadata)


def package(saved: Path, folder: Path, metadata: dict[str, object]) -> None:
    """Move what `Predictor.save` wrote into a new MLflow model."""
    families = {json.loads(path.read_text())["family"] for path in saved.rglob("model.json")}
    needed = sorted(
        {*_COMMON_PACKAGES, *(name for family in families for name in find_family(family).packages)}
    )
    # A build label such as torch's "+cpu" exists on no public index.
    pins = [f"{name}=={version(name).partition('+')[0]}" for name in needed]
    wheel_name, wheel = build_wheel()
    with TemporaryDirectory(dir=folder.parent) as scratch, warnings.catch_warnings():
        # MLflow would load the model again to check an example, and a real one may be abusive.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        (empty := Path(scratch) / _DATA).mkdir()  # MLflow would copy the weights
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=Predictor.__module__,
            data_path=str(empty),
            signature=_signature(saved),
            pip_requirements=[*pins, f"wheels/{wheel_name}"],
            metadata=metadata,
        )
    saved.replace(folder / "data" / _DATA)
    (folder / "wheels").mkdir()
    (folder / "wheels" / wheel_name).write_bytes(wheel)


def read_mlflow_model(folder: Path) -> Predictor:
    try:
        return Predictor.load(folder / "data" / _DATA)
    except InputError:
        raise
    except Exception as error:  # each format of weights has its own errors
        cause = first_line(error)
        raise InputError(
            f"{folder}: the model cannot be loaded ({type(error).__name__}: {cause}). Check that all its "
            "files are there and whole, or run its study again."
        ) from None


def _signature(saved: Path) -> ModelSignature:
    setup = Setup(**json.loads((saved / "model.json").read_text())["setup"])
    # Typed columns would make MLflow refuse whole numbers as doubles, and a column of missing values.
    inputs = [ColSpec(AnyType(), name) for name in setup.input_columns]
    outputs = [
        ColSpec("string", "label"),
        *(ColSpec("double", name) for name in class_columns("p", setup.classes)),
    ]
    if "review" not in json.loads((saved / "calibration.json").read_text()):
        return ModelSignature(Schema(inputs), Schema(outputs))
    outputs += [ColSpec("boolean", n) for n in ("needs_review", *class_columns("in_set", setup.classes))]
    parameters = ParamSchema([ParamSpec(name, "double", NOT_GIVEN) for name in PARAMETERS])
    return ModelSignature(Schema(inputs), Schema(outputs), parameters)
