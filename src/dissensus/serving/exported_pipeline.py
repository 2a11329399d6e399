"""The pipeline of an exported encoder. It is copied into the folder, and runs without Dissensus."""

from functools import cached_property
from typing import Any

import torch
from transformers import TextClassificationPipeline

from dissensus.corpus.text import clean
from dissensus.models.neural.tokenizing import broken_up, symbol_namer


class ExportedPipeline(TextClassificationPipeline):
    """Answers with the decision, and with `top_k` the other classes after it. Scores are calibrated."""

    def check_model_type(self, supported_models: Any) -> None:
        """The model is a bare encoder, whose head is in its config."""

    @cached_property
    def _stored(self) -> dict[str, Any]:
        return self.model.config.dissensus

    @cached_property
    def _name_symbols(self) -> Any:
        return symbol_namer(self.tokenizer) if self._stored["cleaning"] == "light" else str

    def preprocess(self, inputs: Any, **_: Any) -> dict[str, torch.Tensor]:
        stored, text = (
            self._stored,
            inputs["text"] if isinstance(inputs, dict) and len(inputs) == 1 else inputs,
        )
        if not isinstance(text, str):
            raise ValueError("this model reads one text, and no pair")
        text = broken_up(self._name_symbols(clean(text, stored["cleaning"])), stored["spellable"])
        ids = self.tokenizer(text, split_special_tokens=True, verbose=False)["input_ids"] or [0]
        if len(ids) > stored["max_length"]:
            del ids[stored["max_length"] - stored["kept_at_the_end"] : len(ids) - stored["kept_at_the_end"]]
        return {"input_ids": torch.tensor([ids]), "attention_mask": torch.ones(1, len(ids), dtype=torch.long)}

    def _forward(self, model_inputs: Any) -> dict[str, torch.Tensor]:
        output, mask = self.model(**model_inputs), model_inputs["attention_mask"]
        states = output.last_hidden_state
        if self._stored["pooling"] == "mean":
            vectors = (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        elif self._stored["pooling"] == "last":
            vectors = states[torch.arange(len(states)), mask.cumsum(dim=1).argmax(dim=1)]
        else:
            vectors = output.get("pooler_output", states[:, 0])
        return {"vectors": vectors}

    def postprocess(
        self, model_outputs: Any, function_to_apply: Any = None, top_k: int | None = 1, _legacy: bool = True
    ) -> Any:
        stored, vector = self._stored, model_outputs["vectors"][0].double()
        raw = (vector.new_tensor(stored["weight"]) @ vector + vector.new_tensor(stored["bias"])).softmax(0)
        scores = (
            raw.clamp(min=1e-12).log() / stored["temperature"] + raw.new_tensor(stored["offsets"])
        ).softmax(0)
        shares = scores if stored["of_votes"] else raw
        decision = int((shares.cumsum(0) < 0.5).sum() if stored["pick"] == "median" else raw.argmax())
        if point := stored["point"]:
            index = self.model.config.label2id[point["label"]]
            if scores[index] >= point["threshold"]:
                decision = index
            elif decision == index:
                decision = int(raw.index_fill(0, torch.tensor(index), -1).argmax())
        order = sorted(range(len(scores)), key=lambda index: (index != decision, -scores[index]))
        answers = [{"label": self.model.config.id2label[i], "score": float(scores[i])} for i in order[:top_k]]
        return answers[0] if top_k == 1 and _legacy else answers
