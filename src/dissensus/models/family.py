"""Model families: what each supports, and how it is found. A family's code is imported on first use."""

from dataclasses import dataclass, replace
from importlib.metadata import EntryPoint, entry_points

from dissensus.errors import InputError, first_line, unknown

ENTRY_POINTS = "dissensus.families"
POOLING_FILE = "1_Pooling/config.json"  # in a checkpoint of sentence-transformers
SCREENED_ABOVE = 30_000  # training items


@dataclass(frozen=True)
class Family:
    location: str = ""  # module:Class
    packages: tuple[str, ...] = ()  # what a fitted model needs to predict, beyond the common packages
    epochs: bool = False  # it is scored after each epoch, and can be stopped early or pruned
    gpu: bool = False  # it uses one where there is one
    annotators: bool = False  # it can have a head per annotator
    perspectives: bool = False  # it can learn each annotator's view, and has `predict_views`
    pretrained: bool = False  # it starts from a checkpoint, which may say how its states are pooled
    screens: bool = False  # above SCREENED_ABOVE, it keeps the terms that tell classes apart
    members: bool = False  # it is made of other models of the study
    objective: bool = False  # each fit goes by the objective, early stopping apart

    @property
    def study_keys(self) -> list[str]:
        """Those that only some families go by, and that so stay out of the others' keys."""
        return ["long_texts"] * self.epochs + ["pooling"] * self.pretrained

    def load(self) -> type:
        return EntryPoint("", self.location, ENTRY_POINTS).load()


NEURAL = Family(packages=("torch", "safetensors"), epochs=True, gpu=True, annotators=True, perspectives=True)
FAMILIES = {
    "lr": Family("dissensus.models.lr:LogisticModel", ("safetensors",), perspectives=True),
    "rf": Family("dissensus.models.rf:ForestModel", ("skops",), screens=True),
    "lgbm": Family("dissensus.models.lgbm:BoostedModel", ("lightgbm",), screens=True),
    "gru": replace(NEURAL, location="dissensus.models.gru:GruModel"),
    "encoder": replace(
        NEURAL,
        location="dissensus.models.encoder:EncoderModel",
        packages=(*NEURAL.packages, "transformers"),
        pretrained=True,
    ),
    "ensemble": Family("dissensus.models.ensemble:EnsembleModel", members=True, perspectives=True),
    "cascade": Family("dissensus.models.cascade:CascadeModel", members=True, objective=True),
}


def find_family(name: str) -> Family:
    """One of FAMILIES, an entry point of another package, or a class that is named as `module:Class`."""
    if name in FAMILIES:
        return FAMILIES[name]
    installed = {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}
    if ":" not in (location := installed.get(name, name)):
        raise InputError(f"{unknown('model family', name, [*FAMILIES, *installed])} Or write module:Class.")
    try:
        return replace(Family(location).load().supports, location=location)  # type: ignore[attr-defined]
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"the model family '{name}' cannot be loaded ({first_line(error)}). "
            "Name a subclass of dissensus.models.base.Model in a package that is installed."
        ) from None
