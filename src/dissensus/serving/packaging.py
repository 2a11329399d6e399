"""Write a predictor in MLflow's model format. Nothing in it is pickled."""

import json
import warnings
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
import pandas as pd
import yaml
from mlflow.models import Model, ModelSignature
from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

from dissensus.corpus.columns import field_name, plain
from dissensus.errors import InputError, first_line
from dissensus.models.base import Setup
from dissensus.models.family import find_family
from dissensus.serving.plug_ins import not_carried, plug_in_files
from dissensus.serving.predictor import NOT_GIVEN, PARAMETERS, Predictor
from dissensus.serving.wheel import build_wheel
from dissensus.stats.predictions import class_columns

_COMMON_PACKAGES = ("nltk", "numpy", "pandas", "pydantic", "regex", "scikit-learn", "scipy")
_DATA = "predictor"
_WHEELS = ("wheels", "/opt/ml/model/wheels")
CALIBRATION = f"data/{_DATA}/calibration.json"


def write_mlflow_model(predictor: Predictor, folder: Path, metadata: dict[str, object]) -> None:
    with TemporaryDirectory(dir=folder.parent) as scratch:
        predictor.save(Path(scratch) / _DATA)
        package(Path(scratch) / _DATA, folder, metadata)


def package(saved: Path, folder: Path, metadata: dict[str, object]) -> None:
    """Move what `Predictor.save` wrote into a new MLflow model."""
    families = {json.loads(path.read_text())["family"] for path in saved.rglob("model.json")}
    plug_ins, listed = (
        plug_in_files(families),
        (n for family in families for n in find_family(family).packages),
    )
    needed = not_carried([*_COMMON_PACKAGES, *listed], plug_ins)
    # A build label such as torch's "+cpu" exists on no public index.
    pins = [f"{name}=={version(name).partition('+')[0]}" for name in needed]
    wheel_name, wheel = build_wheel(frozenset(plug_ins.items()))
    own = wheel_name.split("-")[1]
    # pip takes a wheel's path from its working directory, and an included file's from the including one.
    included = f"--requirement=wheels/dissensus-{own}.txt"
    # With this flavour, MLflow's Dockerfile installs the OpenMP library that LightGBM needs.
    described = Model(flavors={"lightgbm": {}} if "lightgbm" in needed else {})
    with TemporaryDirectory(dir=folder.parent) as scratch, warnings.catch_warnings():
        # MLflow would load the model again to check an example, and a real one may be abusive.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        (empty := Path(scratch) / _DATA).mkdir()  # MLflow would copy the weights
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module=Predictor.__module__,
            data_path=str(empty),
            signature=_signature(saved),
            pip_requirements=[f"mlflow=={mlflow.__version__}", *pins, included],
            mlflow_model=described,
            metadata=metadata,
        )
    saved.replace(folder / "data" / _DATA)
    (folder / "wheels").mkdir()
    (folder / "wheels" / wheel_name).write_bytes(wheel)
    # No public index takes a version with a "+", so this pin is never a stranger's package.
    (folder / "wheels" / f"dissensus-{own}.txt").write_text(f"--find-links .\ndissensus=={own}\n")
    # For an image, MLflow copies conda.yaml out of the model's folder.
    conda = yaml.safe_load((folder / "conda.yaml").read_text())
    conda["dependencies"][-1]["pip"][-1:] = [
        *(f"--find-links {place}" for place in _WHEELS),
        f"dissensus=={own}",
    ]
    (folder / "conda.yaml").write_text(yaml.safe_dump(conda))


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


def _spelt_like_numbers(saved: Path) -> set[str]:
    """The columns with a category such as `007`, for which a caller's number would be another category."""
    described = (json.loads(path.read_text()).get("metadata", {}) for path in saved.rglob("features.json"))
    return {
        name
        for metadata in described
        for name, values in metadata.get("categories", {}).items()
        for value, number in zip(values, pd.to_numeric(values, errors="coerce").tolist(), strict=True)
        if pd.notna(number) and plain(pd.to_numeric(value)) != value
    }


def _signature(saved: Path) -> ModelSignature:
    setup = Setup(**json.loads((saved / "model.json").read_text())["setup"])
    # Typed columns would make MLflow refuse whole numbers as doubles, and a column of missing values.
    spelt, names = _spelt_like_numbers(saved), [*map(field_name, setup.text_fields), *setup.columns]
    inputs = [ColSpec("string" if name in spelt else AnyType(), name) for name in names]
    inputs += [
        ColSpec(AnyType(), name, required=False) for name in setup.optional_columns if name not in names
    ]
    outputs = [
        ColSpec("string", "label"),
        *(ColSpec("double", name) for name in class_columns("p", setup.classes)),
    ]
    if "review" not in json.loads((saved / "calibration.json").read_text()):
        return ModelSignature(Schema(inputs), Schema(outputs))
    outputs += [ColSpec("boolean", n) for n in ("needs_review", *class_columns("in_set", setup.classes))]
    parameters = ParamSchema([ParamSpec(name, "double", NOT_GIVEN) for name in PARAMETERS])
    return ModelSignature(Schema(inputs), Schema(outputs), parameters)
