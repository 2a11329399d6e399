"""Model families. Each is one file and one entry here, imported when it is first used."""

import json
import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dissensus.errors import InputError, unknown

if TYPE_CHECKING:
    from dissensus.models.base import Model

# OpenMP threads that spin while they wait make torch and LightGBM ten times slower as soon as anything else
# needs a core. The runtime reads this when it is loaded.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")


class Family(NamedTuple):
    location: str
    packages: tuple[str, ...]  # what a fitted model needs to predict, beyond the common packages
    neural: bool = False
    composite: bool = False  # made of other models of the study


FAMILIES = {
    "lr": Family("lr:LogisticModel", ("safetensors",)),
    "rf": Family("rf:ForestModel", ("skops",)),
    "lgbm": Family("lgbm:BoostedModel", ("lightgbm",)),
    "gru": Family("gru:GruModel", ("torch", "safetensors"), neural=True),
    "encoder": Family("encoder:EncoderModel", ("torch", "safetensors", "transformers"), neural=True),
    "ensemble": Family("ensemble:EnsembleModel", (), composite=True),
    "cascade": Family("cascade:CascadeModel", (), composite=True),
}
MODEL_FORMAT = 1


def model_class(family: str) -> "type[Model]":
    if family not in FAMILIES:
        raise InputError(unknown("model family", family, FAMILIES))
    module, name = FAMILIES[family].location.split(":")
    return getattr(import_module(f"{__name__}.{module}"), name)


def save_model(model: "Model", folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    description = {
        "format": MODEL_FORMAT,
        "family": model.family,
        "setup": model.setup.model_dump(mode="json"),
        "settings": model.settings.model_dump(mode="json"),
    }
    (folder / "model.json").write_text(json.dumps(description, indent=1))
    try:
        model.save_weights(folder)
    except Exception as error:
        if "(os error" in str(error):  # how safetensors and tokenizers report a full disk
            raise OSError(f"{folder}: {error}") from None
        raise


def load_model(folder: Path) -> "Model":
    from dissensus.models.base import Setup

    description = json.loads((folder / "model.json").read_text())
    if description["format"] > MODEL_FORMAT:
        raise InputError(f"{folder}: a newer release of Dissensus stored this model. Upgrade to load it.")
    model = model_class(description["family"])(Setup(**description["setup"]), description["settings"])
    model.load_weights(folder)
    return model
