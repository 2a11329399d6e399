"""A batch's gradient in one of a few fixed shapes, so that a GPU can replay it and never waits for Python.

A step changes no weight. So whatever goes wrong, the batch is computed again in the next plainer way: not
compiled, not replayed, and at last by `EagerStep`.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dissensus.console import say
from dissensus.errors import first_line
from dissensus.models.neural.eager_step import EagerStep
from dissensus.models.neural.graphs import CudaGraphs
from dissensus.models.neural.memory import is_lack_of_memory
from dissensus.models.neural.padding import sent
from dissensus.models.neural.rows import EMPTY, Rows, lay_out

_STEPS_PER_COPY = 32  # the host lays out the next ones while the device works on these
_MOST_GRAPHS = 32
_TOLERANCE = 0.05  # of the gradient's norm; sums in another order move it by far less
_FILLER = np.zeros(1, np.int64)

Batch = Sequence[Tensor]  # the fields of Rows, then rationale masks, numbers, codes and the targets

_failed_compiled: set[type] = set()  # kinds of layer; each later trial would spend seconds on failing again


class StaticStep:
    def __init__(self, eager: EagerStep, slots: int, compiled: bool) -> None:
        self.eager, self.network, self.slots = eager, eager.network, slots
        self.device = eager.hardware.device
        self.graphs = CudaGraphs() if self.device.type == "cuda" else None
        self._random: Any = torch.cuda if self.device.type == "cuda" else torch
        self._layer_kinds = {type(layer) for layer in self.network.body.layers}
        self.compiles, self.given_up = compiled and bool(self._layer_kinds - _failed_compiled), False
        self._recording, self._target_rows = False, eager.criterion.most_rows(slots)
        self._loss = torch.zeros((), device=self.device)
        self._parameters = [weights for weights in self.network.parameters() if weights.requires_grad]
        self._gradients: list[Tensor] = []
        self._buffers: dict[torch.Size, Batch] = {}
        self._replays: dict[torch.Size, Callable[[], None]] = {}
        self._compiled: dict[torch.nn.Module, Callable] = {}

    def losses(self, batches: Sequence[np.ndarray]) -> Iterator[Tensor]:
        """Each batch's loss, with its gradient in the network's parameters meanwhile."""
        for start in range(0, len(batches), _STEPS_PER_COPY):
            some = batches[start : start + _STEPS_PER_COPY]
            for items, batch in zip(
                some, [()] * len(some) if self.given_up else self._staged(some), strict=True
            ):
                yield self._compute(items, batch)

    def close(self) -> None:
        """Hand the graphs' memory back, for the next attempt or another process."""
        self._replays, self._buffers, self._gradients = {}, {}, []
        self.network.zero_grad()
        if self.device.type == "cuda":
            self.graphs = self.graphs and CudaGraphs()  # a pool ends with its last graph
            with suppress(RuntimeError):  # as after a broken capture
                torch.cuda.empty_cache()

    def _compute(self, items: np.ndarray, batch: Batch) -> Tensor:
        while not self.given_up:
            self._recording, draws = False, self._random.get_rng_state()
            try:
                return self._static(batch)
            except Exception as error:
                self._fall_back(error)
            self.close()  # the error is gone by now, and with it the tensors that it held
            self._random.set_rng_state(draws)
        return self.eager.compute(items)

    def _fall_back(self, error: Exception) -> None:
        if is_lack_of_memory(error):
            self.given_up = True
            _explain("The GPU is short of memory, so training goes on without CUDA graphs, in smaller parts.")
            return
        if self.compiles:
            _failed_compiled.update(self._layer_kinds)
            self.compiles, without = False, "compiled layers"
        elif self._recording:
            self.graphs, without = None, "CUDA graphs"
        else:
            self.given_up, without = True, "fixed shapes"
        _explain(f"Training goes on more slowly, without {without}: {first_line(error)}.")

    def _static(self, batch: Batch) -> Tensor:
        shape = batch[0].shape
        if seen := shape in self._buffers:
            for buffer, tensor in zip(self._buffers[shape], batch, strict=True):
                buffer.copy_(tensor)
        else:
            self._buffers[shape] = [tensor.clone() for tensor in batch]
        step = partial(self._step, self._buffers[shape])
        if shape in self._replays:
            self._replays[shape]()
        elif not self.graphs:
            step()
        elif seen and len(self._replays) < _MOST_GRAPHS:
            self._recording = True
            self._replays[shape] = self._checked_replay(self.graphs, step)
        else:
            self.graphs.run(step)
        return self._loss.clone()

    def _checked_replay(self, graphs: CudaGraphs, step: Callable[[], None]) -> Callable[[], None]:
        """Its first replay is this batch's step, and must give what the eager step gives."""
        draws = self._random.get_rng_state()
        replay = graphs.record(step)
        results = [self._loss, *self._gradients]
        expected = [tensor.clone() for tensor in results]
        torch._foreach_zero_(results)
        self._random.set_rng_state(draws)
        replay()
        for part in (slice(1), slice(1, None)):
            size = torch.nn.utils.get_total_norm(expected[part]).item()
            gap = torch.nn.utils.get_total_norm(torch._foreach_sub(results[part], expected[part])).item()
            # A scaled fp16 gradient may overflow, and the scaler then skips the step.
            if np.isfinite(size) and not gap <= _TOLERANCE * size:
                raise ArithmeticError("a replayed step differs from the eager one")
        return replay

    def _step(self, batch: Batch) -> None:
        """Reads no value back to the host, and depends on nothing but tensors that stay in place."""
        rows, (masks, numbers, codes, *targets) = Rows(*batch[:4]), batch[4:]
        network, head = self.network, self.network.rationale_head
        with self.eager.hardware.autocast(), self._compiled_layers():
            vectors, states = network.body.on_rows(rows, with_tokens=head is not None)
            loss = self.eager.criterion.loss(network.decide(vectors.float(), numbers, codes), *targets)
            if head is not None:
                loss = loss + head(states, masks) / (masks >= 0).sum().clamp(min=1)
        found = torch.autograd.grad(self.eager.scaler.scale(loss), self._parameters, allow_unused=True)
        used = [
            (weights, new) for weights, new in zip(self._parameters, found, strict=True) if new is not None
        ]
        if not self._gradients:
            for weights, _ in used:
                self._gradients.append(torch.empty_like(weights))
                weights.grad = self._gradients[-1]
        torch._foreach_copy_(self._gradients, [new for _, new in used])
        self._loss.copy_(loss.detach())

    @contextmanager
    def _compiled_layers(self) -> Iterator[None]:
        """For the step alone: scoring has other shapes, and would compile again."""
        layers = self.network.body.layers if self.compiles else []
        try:
            for layer in layers:
                if layer not in self._compiled:
                    self._compiled[layer] = torch.compile(layer.forward, dynamic=True)
                vars(layer)["forward"] = self._compiled[layer]
            yield
        finally:
            for layer in layers:
                vars(layer).pop("forward", None)

    def _staged(self, batches: Sequence[np.ndarray]) -> list[Batch]:
        """On the device, after one copy for each field, which the host does not wait for."""
        fields = []
        for arrays in zip(*map(self._arrays, batches), strict=True):
            flat = sent(np.concatenate([array.ravel() for array in arrays]), self.device)
            parts = flat.split([array.size for array in arrays])
            fields.append([part.view(array.shape) for part, array in zip(parts, arrays, strict=True)])
        return list(zip(*fields, strict=True))

    def _arrays(self, items: np.ndarray) -> list[np.ndarray]:
        """A batch that lacks an item gets a filler in its place, which has no target."""
        batch, body, spare = self.eager.inputs.take(items), self.network.body, self.slots - len(items)
        rows = lay_out([*batch.tokens, *[_FILLER] * spare], body.shares_rows, body.pad_id)
        masks = np.full(rows.ids.size if batch.rationale_masks else 0, EMPTY, np.float32)
        for start, mask in zip(rows.starts, batch.rationale_masks, strict=False):
            masks[start : start + len(mask)] = mask
        metadata = (_filled(array, self.slots) for array in (batch.numbers.astype(np.float32), batch.codes))
        targets = (_filled(array, self._target_rows) for array in self.eager.criterion.targets(items))
        return [*rows, masks, *metadata, *targets]


def _filled(array: np.ndarray, rows: int) -> np.ndarray:
    return np.concatenate([array, np.zeros((rows - len(array), *array.shape[1:]), array.dtype)])


@cache
def _explain(line: str) -> None:
    """Once, and not for each trial."""
    say(line)
