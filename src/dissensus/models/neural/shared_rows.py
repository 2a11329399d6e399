"""Hugging Face's own forward pass on rows that several texts share, under a block-diagonal mask."""

from typing import Any

import torch
from torch import Tensor, nn

from dissensus.models.neural.pairs import embedding_inputs
from dissensus.models.neural.rows import Rows

# Tests hold each to its padded model. Others may mix neighbouring tokens outside attention.
KINDS = (
    "albert",
    "bert",
    "camembert",
    "distilbert",
    "electra",
    "modernbert",
    "mpnet",
    "roberta",
    "xlm-roberta",
)


def run(encoder: Any, rows: Rows[Tensor]) -> Tensor:
    """The last layer's states, rows by width by features."""
    config, embeddings = encoder.config, encoder.embeddings
    # Empty cells see each other, which keeps their softmax finite.
    together = (rows.owners[:, :, None] == rows.owners[:, None, :])[:, None]
    mask: Any = _as_mask(together, config)
    if config.model_type == "modernbert":
        near = (rows.positions[:, :, None] - rows.positions[:, None, :]).abs() <= config.local_attention // 2
        mask = {"full_attention": mask, "sliding_attention": _as_mask(together & near[:, None], config)}
    first_position = getattr(embeddings, "padding_idx", -1) + 1  # RoBERTa's start after that of padding
    positions = rows.positions + first_position
    return encoder(
        **embedding_inputs(rows.ids, config), position_ids=positions, attention_mask=mask
    ).last_hidden_state


def pooled(encoder: Any, first_states: Tensor) -> Tensor:
    """In fp32, since the head's logits follow from it."""
    pooler, first_states = getattr(encoder, "pooler", None), first_states.float()
    with torch.autocast(first_states.device.type, enabled=False):
        if isinstance(pooler, nn.Linear):  # ALBERT's
            return pooler(first_states).tanh()
        return first_states if pooler is None else pooler(first_states[:, None])


def averaged(states: Tensor, rows: Rows[Tensor]) -> Tensor:
    """Each sequence's mean over its cells of `states`, in fp32."""
    own = (rows.owners.flatten() == torch.arange(len(rows.starts), device=states.device)[:, None]).float()
    with torch.autocast(states.device.type, enabled=False):
        return own @ states.float() / own.sum(dim=1, keepdim=True)


def _as_mask(visible: Tensor, config: Any) -> Tensor:
    if config._attn_implementation == "sdpa":
        return visible
    return torch.zeros_like(visible, dtype=torch.float32).masked_fill_(~visible, -torch.inf)
