"""Progress bars: widgets in a notebook, text elsewhere. PRICEREC_PROGRESS=text or off overrides that."""

import os
from collections.abc import Iterable
from typing import Any


def progress(steps: Iterable[Any], label: str, unit: str, total: int | None = None) -> Any:
    from tqdm import auto, std

    mode = os.environ.get("PRICEREC_PROGRESS")
    bar = std.tqdm if mode else auto.tqdm
    return bar(steps, label, total, leave=False, unit=unit, delay=1, mininterval=0.5, disable=mode == "off")
