"""Models: a family a file, behind `base.Model`."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from dissensus.errors import InputError
from dissensus.models.family import FAMILIES, find_family

if TYPE_CHECKING:
    from dissensus.models.base import Model

# OpenMP threads that spin while they wait make torch and LightGBM ten times slower as soon as anything else
# needs a core. The runtime reads this when it is loaded.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")


MODEL_FORMAT = 3


def model_class(family: str) -> "type[Model]":
    return find_family(family).load()


def save_model(model: "Model", folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    module = type(model).__module__.replace("__mp_main__", "__main__")  # a script's name in a worker
    location = f"{module}:{type(model).__qualname__}"
    description = {
        "format": MODEL_FORMAT,
        "family": next((name for name, known in FAMILIES.items() if known.location == location), location),
        "setup": model.setup.model_dump(mode="json", exclude_defaults=True),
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
