"""Choose the device and the number format."""

import os
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    static: bool = False  # steps have fixed shapes

    def __str__(self) -> str:
        return f"{self.device.type} {str(self.dtype).removeprefix('torch.')}"

    def autocast(self) -> torch.autocast:
        mixed = self.dtype != torch.float32
        return torch.autocast(self.device.type, self.dtype if mixed else None, enabled=mixed)

    def scaler(self) -> torch.amp.GradScaler:
        """Small fp16 gradients round to zero unless the loss is scaled."""
        return torch.amp.GradScaler(self.device.type, enabled=self.dtype == torch.float16)


def choose_hardware(mixed_precision: bool) -> Hardware:
    if torch.cuda.is_available():
        # A T4 only emulates bf16, slowly.
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        device, dtype = "cuda", torch.bfloat16 if native else torch.float16
    elif torch.backends.mps.is_available():
        device, dtype = "mps", torch.float32
    else:
        device, dtype = "cpu", torch.bfloat16 if cpu_has_bf16() else torch.float32
    static = device == "cuda" and not os.environ.get("DISSENSUS_EAGER")
    return Hardware(torch.device(device), dtype if mixed_precision else torch.float32, static)


def cpu_has_bf16() -> bool:
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
