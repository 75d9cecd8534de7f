import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import pricerec_core as pr
from pricerec_core.data.purchases import Purchases, Split
from pricerec_core.storage import data_folder

CUDA = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device"))
START = pd.Timestamp("2024-01-01")


def lines_of(rows):
    """Order lines from (user, item, day, price, category) tuples, of which the last three may be missing."""
    filled = [(*row, *(0, 1.0, "all")[len(row) - 2 :]) for row in rows]
    lines = pd.DataFrame(filled, columns=["user", "item", "time", "price", "category"])
    return lines.assign(time=START + pd.to_timedelta(lines["time"], unit="D"))


def purchases(rows):
    return Purchases.from_lines(lines_of(rows))


def split_of(train, validation, test, category=lambda item: "all"):
    """A split with exactly these (user, item) pairs in its parts."""
    parts = enumerate((train, validation, test))
    data = purchases([(user, item, day, 1.0, category(item)) for day, part in parts for user, item in part])
    return Split(*(data.select((data.rows["time"] == START + pd.Timedelta(days=day)).to_numpy()) for day in range(3)))


class Fixed(pr.Ranker):
    """Gives everybody the same scores: those listed, and 0 for other items."""

    table: dict | None = None

    def learn(self, train, validation):
        return {"row": np.array([(self.table or {}).get(item, 0.0) for item in train.items])}

    def score_rows(self, users):
        return np.tile(self.learned["row"], (len(users), 1))


def exported(base):
    """One of each model of this kind that the package exports."""
    return [getattr(pr, name)() for name in pr.MODELS if issubclass(getattr(pr, name), base)]


ROOT = Path(__file__).parents[1]


def code_blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))


def python(script, *arguments, cwd=ROOT):
    run = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(run, capture_output=True, text=True, cwd=cwd)


def command(*arguments, cwd=ROOT):
    return python("from pricerec_core.cli import main; main()", *arguments, cwd=cwd)


def needs(path):
    return pytest.mark.skipif(not path.exists(), reason=f"{path.name} is not in the data folder; see docs/data.md")


needs_beauty = needs(data_folder() / "amazon-beauty")
