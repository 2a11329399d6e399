"""What the neural families share. A family supplies a tokeniser and a body."""

import json
import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from safetensors.torch import load_file, save_file

from dissensus.corpus.dataset import Dataset, Inputs
from dissensus.models.base import Callback, Cut, Model, epoch_curve
from dissensus.models.family import NEURAL
from dissensus.models.features.metadata import MetadataEncoder
from dissensus.models.neural.hardware import Hardware, choose_hardware
from dissensus.models.neural.losses import AnnotatorTable, Criterion
from dissensus.models.neural.memory import explaining_lack_of_memory
from dissensus.models.neural.network import Body, Encoded, Fusion, Network, RationaleHead
from dissensus.models.neural.reading import Reader
from dissensus.models.neural.training import DivergedError, TrainingSettings, train_network
from dissensus.models.perspectives import Perspectives
from dissensus.stats.calibration import log_probabilities
from dissensus.stats.decisions import as_objective
from dissensus.stats.panels import Panels

LONGEST = 1_024  # tokens that are read by default where the network has no limit
_SHORTEST, _ALWAYS_WHOLE, _LENGTH_STEP = 128, 512, 64


class NeuralSettings(TrainingSettings):
    max_length: int | None = Field(None, ge=8)  # a fit sets it
    dropout: float = Field(0.1, ge=0, lt=1)
    mixed_precision: bool = True
    category_size: PositiveInt = 8
    fusion_width: int = Field(256, ge=2)  # the second layer of the MLP has half of it
    annotator_rank: NonNegativeInt = 8  # ways in which annotators may differ on particular texts


class NeuralModel(Model):
    supports = NEURAL
    metadata: MetadataEncoder
    network: Network
    perspectives: Perspectives | None = None

    @abstractmethod
    def new_body(self, train: Inputs) -> Body:
        """Set up the tokeniser, and return the body to be trained."""

    @abstractmethod
    def save_text_side(self, folder: Path) -> None:
        """Store the tokeniser and the shape of the body."""

    @abstractmethod
    def load_text_side(self, folder: Path) -> Body:
        """Restore the tokeniser, and return a body that is ready for its weights."""

    @abstractmethod
    def tokenize(self, inputs: Inputs) -> list[np.ndarray]:
        """At least one token id for each text, however long."""

    def rationale_masks(self, train: Dataset) -> list[np.ndarray]:
        """For `Encoded.rationale_masks`; empty where the family does not learn from rationales."""
        return []

    @property
    def token_limit(self) -> int:
        return self.settings.max_length or LONGEST

    def closing_tokens(self, length: int) -> int:
        """How many of a long text's last tokens stay where only its start is read."""
        return 0

    def cut(self, inputs: Inputs) -> Cut:
        return Cut(self.length, float(np.mean([len(ids) > self.length for ids in self.tokenize(inputs)])))

    @property
    def length(self) -> int:
        return min(self.settings.max_length, self.token_limit)

    @property
    def kept_of_the_end(self) -> int:
        """How many of the tokens that are read of a long text are its last ones."""
        return self.length // 2 if self.setup.long_texts == "ends" else self.closing_tokens(self.length)

    def _length_for(self, train: Inputs) -> int:
        if self.settings.max_length or self.setup.long_texts == "start":
            return min(self.settings.max_length or _SHORTEST, self.token_limit)
        lengths = [len(ids) for ids in self.tokenize(train)]
        # Attention grows with the square of the length, so a few very long texts do not set it.
        longest = min(max(lengths), max(_ALWAYS_WHOLE, np.quantile(lengths, 0.99)))
        return min(max(_SHORTEST, _LENGTH_STEP * math.ceil(longest / _LENGTH_STEP)), self.token_limit)

    def _shortened(self, sequences: list[np.ndarray]) -> list[np.ndarray]:
        length = self.length
        if all(len(ids) <= length for ids in sequences):
            return sequences
        end = self.kept_of_the_end
        return [
            ids if len(ids) <= length else np.delete(ids, slice(length - end, len(ids) - end))
            for ids in sequences
        ]

    @cached_property
    def hardware(self) -> Hardware:
        return choose_hardware(self.settings.mixed_precision)

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.hardware.device)

    @property
    def device(self) -> str:
        return str(self.hardware)

    @explaining_lack_of_memory()
    def fit(self, train: Dataset, validation: Dataset, callback: Callback) -> None:
        torch.manual_seed(self.setup.seed)
        self.metadata = MetadataEncoder.learn(train, self.setup)
        self.perspectives = Perspectives.of(train, self.setup) if self.setup.perspectives else None
        self._assemble(self.new_body(train))
        self.settings = self.settings.model_copy(update={"max_length": self._length_for(train)})

        table = AnnotatorTable(self.perspectives, self.settings.annotator_rank) if self.perspectives else None

        def keep_annotators() -> None:
            if table:
                table.people.learn(table.table.detach().cpu().numpy())

        def validate(epoch: int) -> float:
            keep_annotators()
            (raw, views), objective = self.predict_votes(validation), self.setup.metric
            score = as_objective(objective, validation.truth, raw, views)
            loss = float(-(validation.targets * log_probabilities(raw)).sum(axis=1).mean())
            callback.curve(epoch, **{epoch_curve(objective): score}, epoch_val_loss=loss)
            return objective.merit(score)

        metadata = self.metadata.numbers(train), self.metadata.codes(train)
        tokens, masks = self._shortened(self.tokenize(train)), self._shortened(self.rationale_masks(train))
        inputs, seed = Encoded(tokens, *metadata, masks), self.setup.seed
        if inputs.rationale_masks:
            self.network.rationale_head = RationaleHead(
                self.network.body.width, self.settings.rationale_weight
            )
        self.network.annotators = table
        self.network.to(self.hardware.device)
        weights = torch.as_tensor(train.class_weights(self.settings.class_weight), dtype=torch.float32)
        train_network(
            self.network,
            inputs,
            Criterion(train, weights.to(self.hardware.device), self.setup.loss == "ordinal", table),
            validate,
            self.settings,
            self.hardware,
            seed,
            callback,
            self.planned_fits,
        )
        keep_annotators()
        self.network.rationale_head = self.network.annotators = None

    @property
    def people(self) -> pd.DataFrame:
        return self.perspectives.people if self.perspectives else super().people

    def predict_views(self, inputs: Inputs, asked: Panels) -> tuple[np.ndarray, np.ndarray]:
        if self.perspectives:
            outputs = self._outputs(self._read(inputs), inputs).numpy()
            return self.perspectives.population(outputs), self.perspectives.views(outputs, asked)
        heads, own = self.predict_heads(inputs), self.people.index.get_indexer(asked.annotators)
        raw = heads.mean(axis=1)
        return raw, np.where(own[:, None] < 0, raw[asked.items], heads[asked.items, own])

    def predict_proba(self, inputs: Inputs) -> np.ndarray:
        return self.predict_heads(inputs).mean(axis=1)

    def predict_heads(self, inputs: Inputs) -> np.ndarray:
        return self._decide(self._read(inputs), inputs)

    def predict_variants(self, variants: Sequence[Inputs]) -> list[np.ndarray]:
        vectors = self._read(variants[0])
        return [self._decide(vectors, inputs).mean(axis=1) for inputs in variants]

    def _read(self, inputs: Inputs) -> torch.Tensor:
        self.network.eval()
        return self._reader.read(self.network.body, self._shortened(self.tokenize(inputs)), self.hardware)

    def _decide(self, vectors: torch.Tensor, inputs: Inputs) -> np.ndarray:
        outputs = self._outputs(vectors, inputs)
        if self.perspectives:
            return self.perspectives.population(outputs.numpy())[:, None]
        return outputs.softmax(-1).numpy()

    @torch.no_grad()
    def _outputs(self, vectors: torch.Tensor, inputs: Inputs) -> torch.Tensor:
        numbers, codes = self.metadata.numbers(inputs), self.metadata.codes(inputs)
        logits = self.network.decide(vectors, numbers, codes).cpu()
        if not logits.isfinite().all():
            raise DivergedError("the model's outputs are not finite; lower the learning rate")
        return logits.double()

    def save_weights(self, folder: Path) -> None:
        (folder / "features.json").write_text(json.dumps({"metadata": asdict(self.metadata)}))
        self.save_text_side(folder)
        if self.perspectives:
            self.perspectives.save(folder)
        # On CUDA a GRU's weights are views of one buffer, which safetensors refuses.
        weights = {
            name: value.to("cpu", copy=True).contiguous() for name, value in self.network.state_dict().items()
        }
        save_file(weights, folder / "network.safetensors")

    @explaining_lack_of_memory()
    def load_weights(self, folder: Path) -> None:
        self.metadata = MetadataEncoder(**json.loads((folder / "features.json").read_text())["metadata"])
        self.perspectives = Perspectives.load(folder) if self.setup.perspectives else None
        self._assemble(self.load_text_side(folder))
        self.network.load_state_dict(load_file(folder / "network.safetensors"))

    def _assemble(self, body: Body) -> None:
        settings, fusion = self.settings, None
        if self.setup.has_metadata:
            fusion = Fusion(
                body.width + self.metadata.number_width,
                [len(values) + 1 for values in self.metadata.categories.values()],
                settings.category_size,
                (settings.fusion_width, settings.fusion_width // 2),
                settings.dropout,
            )
        heads = 1 + settings.annotator_rank if self.perspectives else max(1, len(self.setup.annotators))
        self.network = Network(
            body, fusion, heads, len(self.setup.classes), settings.dropout, not self.perspectives
        )
        self.network.to(self.hardware.device)
