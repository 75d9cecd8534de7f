"""Choosing a torch device. Models import torch lazily: it is slow to load, and a fitted model scores without it."""

lazy import torch

from pricerec_core.errors import InputError


def torch_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device={name!r} is not available: {error}") from error
