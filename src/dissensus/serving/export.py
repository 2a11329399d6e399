"""A fine-tuned encoder as a folder for `transformers.pipeline`."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dissensus.errors import InputError
from dissensus.serving.predictor import Predictor
from dissensus.version import package_files

_CODE = ("serving/exported_pipeline.py", "corpus/text.py", "models/neural/tokenizing.py")
_TASK = {"impl": "exported_pipeline.ExportedPipeline", "pt": ["AutoModel"], "type": "text"}


def export_encoder(predictor: Predictor, out: Path) -> None:
    """`out` must be new or empty, and is written whole or not at all."""
    from dissensus.models.neural.tokenizing import save_tokenizer

    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: this exists and is no empty folder, so it is not replaced. Give another.")
    model = _plain_encoder(predictor)
    encoder, head = model.network.body.encoder, model.network.output
    classes = model.setup.classes
    encoder.config.update(
        {
            "id2label": dict(enumerate(classes)),
            "label2id": {name: index for index, name in enumerate(classes)},
            "custom_pipelines": {"text-classification": _TASK},
            "dissensus": {
                "cleaning": model.setup.cleaning,
                "spellable": model.spellable,
                "max_length": model.length,
                "kept_at_the_end": model.kept_of_the_end,
                "pooling": model.pooling,
                "weight": head.weight.tolist(),
                "bias": head.bias.tolist(),
                **predictor.rule.to_dict(),
            },
        }
    )
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.resolve().parent) as scratch:
        encoder.save_pretrained(folder := Path(scratch) / "model")
        save_tokenizer(model.tokenizer, folder)
        for name in _CODE:
            source = package_files()[f"dissensus/{name}"]
            (folder / Path(name).name).write_bytes(re.sub(rb"(?m)^from dissensus[\w.]*\.", b"from .", source))
        folder.replace(out.resolve())


def _plain_encoder(predictor: Predictor) -> Any:
    from transformers import MODEL_MAPPING

    from dissensus.models.encoder import EncoderModel

    model, setup = predictor.model, predictor.model.setup
    if type(model) is not EncoderModel:  # a subclass may read or decide in its own way
        cause = "is no fine-tuned encoder. Name an encoder's run of the step evaluate, as runs:/RUN/model"
    elif setup.has_metadata or setup.optional_columns or len(setup.text_fields) > 1:
        cause = "reads metadata, annotators or several text fields, which a pipeline has no place for"
    elif not isinstance(model.network.body.encoder, MODEL_MAPPING[type(model.config)]):
        cause = "is half of an encoder-decoder, which a pipeline would load whole"
    else:
        return model
    raise InputError(f"this model cannot be exported: it {cause}. MLflow serves it as it is.")
