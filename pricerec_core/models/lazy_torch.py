"""torch, imported when it is first used. It takes seconds to load, and a fitted model scores without it."""

from typing import TYPE_CHECKING, Any

import wrapt

from pricerec_core.errors import InputError

if TYPE_CHECKING:
    import torch
    from torch import Tensor
else:
    torch = wrapt.lazy_import("torch")
    Tensor = Any

__all__ = ["Tensor", "torch", "torch_device"]


def torch_device(name: str) -> Any:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device={name!r} is not available: {error}") from error
