"""What an editor sees. mypy checks this file, and fails on an `ignore` that hides no error."""

from typing import TYPE_CHECKING, assert_type

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    import pricerec_core as pr
    from pricerec_core.models import earp

    split = pr.read_purchases("orders.csv").split()
    model = pr.PUP(epochs=3).fit(split.train)
    assert_type(split, pr.Split)
    assert_type(model, pr.PUP)
    assert_type(model.user_vectors, np.ndarray)
    assert_type(model.known.users, pd.Index)
    assert_type(pr.EARP().theta, earp.Parameters)
    pr.PUP(epochs="many")  # type: ignore[arg-type]
    pr.EARP(variant="X")  # type: ignore[arg-type]
    pr.Pup()  # type: ignore[attr-defined]
