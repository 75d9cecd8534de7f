"""Recall and NDCG over the full catalogue, a row per user."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from pricerec_core.data.known import Known
from pricerec_core.data.purchases import Purchases, Split
from pricerec_core.errors import require
from pricerec_core.kernels.top_items import Candidates, hits_of, top_items

# Early stopping compares epochs on at most this many users, which bounds its cost.
_STOPPING_USERS = 5000


#: The four metrics that the PUP paper reports.
REPORTED = ["recall@50", "ndcg@50", "recall@100", "ndcg@100"]


class Scorer(Protocol):
    """What is asked of a fitted ranking model."""

    @property
    def known(self) -> Known: ...

    def score_rows(self, users: np.ndarray) -> np.ndarray: ...


class Task(NamedTuple):
    """What to find, and among which items. Both have a row for each training user."""

    targets: sparse.csr_array
    candidates: Candidates

    def take(self, rows: np.ndarray) -> "Task":
        excluded, groups, is_open = self.candidates
        return Task(self.targets[rows], Candidates(excluded[rows], groups, None if is_open is None else is_open[rows]))


def ranking_metrics(hits: np.ndarray, relevant: np.ndarray, k: int) -> dict[str, np.ndarray]:
    """Metrics of ranked lists, from where they hit and how many relevant items each user has.

    Recall is hits / relevant, capped recall is hits / min(k, relevant), and NDCG gives a hit at
    rank r the gain 1 / log2(r + 1), divided by the gain of min(k, relevant) hits at the top.

    >>> metrics = ranking_metrics(np.array([[1, 1], [0, 1]]), np.array([3, 1]), k=2)
    >>> metrics["ndcg@2"].round(3), metrics["recall@2"].round(3), metrics["capped_recall@2"]
    (array([1.   , 0.631]), array([0.667, 1.   ]), array([1., 1.]))
    """
    hits, attainable = hits[:, :k], np.minimum(relevant, k)
    gain = 1 / np.log2(np.arange(hits.shape[1]) + 2)
    found = hits.sum(axis=1)
    return {
        f"recall@{k}": found / relevant,
        f"ndcg@{k}": np.einsum("nk,k->n", hits, gain) / np.cumsum(gain)[attainable - 1],
        f"capped_recall@{k}": found / attainable,
    }


def make_task(split: Split, on: str = "test", protocol: str = "all") -> Task:
    require(on in ("test", "validation"), f"Evaluate on 'test' or 'validation', not {on!r}.")
    require(protocol in ("all", "CIR", "UCIR"), f"protocol is 'all', 'CIR' or 'UCIR', not {protocol!r}.")
    users, trained = split.train.users, split.train.matrix()
    seen = trained + split.validation.matrix(users) if on == "test" else trained
    seen = sparse.csr_array(seen.shape) if split.repeats else seen
    targets = getattr(split, on).matrix(users) > seen
    if protocol == "all":
        return Task(targets, Candidates(seen))
    category = split.train.item_categories

    def categories_of(matrix: sparse.csr_array) -> np.ndarray:
        row, item = matrix.nonzero()
        present = np.zeros((len(users), category.max() + 1), dtype=bool)
        present[row, category[item]] = True
        return present

    unexplored = ~categories_of(trained)
    row, item = targets.nonzero()
    targets.data = unexplored[row, category[item]]
    targets.eliminate_zeros()
    return Task(targets, Candidates(seen, category, categories_of(targets) if protocol == "CIR" else unexplored))


def score_tasks(model: Scorer, users: pd.Index, tasks: Sequence[Task], ks: Sequence[int]) -> list[pd.DataFrame]:
    """Each task's metrics for those of `users` who have targets in it. Every user is scored once."""
    rows = model.known.users.get_indexer(users)
    require((rows >= 0).all(), "The model was not fitted on this split's training users.")
    needed = np.flatnonzero(sum(np.diff(task.targets.indptr) for task in tasks))
    if len(needed) < len(users):
        users, rows, tasks = users[needed], rows[needed], [task.take(needed) for task in tasks]
    pools = [task.candidates for task in tasks]
    tops = top_items(model.score_rows, rows, pools, model.known.tie_order, max(ks))
    tables = []
    for (targets, _), top in zip(tasks, tops, strict=True):
        relevant = np.diff(targets.indptr)
        has_targets = np.flatnonzero(relevant)
        hits = hits_of(top, targets)[has_targets]
        metrics = [ranking_metrics(hits, relevant[has_targets], k) for k in ks]
        tables.append(pd.DataFrame({name: row[name] for row in metrics for name in row}, users[has_targets]))
    return tables


def evaluate(
    model: Scorer, split: Split, k: int | Sequence[int] = (50, 100), on: str = "test", protocol: str = "all"
) -> pd.DataFrame:
    """Rank the whole catalogue for each user, less what they bought in earlier parts of the split.

    Users with nothing to train on or nothing to find get no row; `attrs["left_out"]` counts them.

    Args:
        model: Fitted on the split's training rows.
        split: The data.
        k: The length of the lists, or several lengths.
        on: "test" or "validation".
        protocol: "CIR" and "UCIR" keep only the targets in categories that the user has not bought from in
            training. The candidates are then those targets' categories, or all unexplored ones.
    """
    ks = np.atleast_1d(k).tolist()
    require(ks and all(isinstance(n, int) and n >= 1 for n in ks), f"k must be whole numbers from 1, not {k!r}.")
    require(model.known.items.equals(split.train.items), "The model was fitted on another catalogue.")
    (table,) = score_tasks(model, split.train.users, [make_task(split, on, protocol)], ks)
    table.attrs["left_out"] = {
        "nothing to train on": int((~getattr(split, on).users.isin(split.train.users)).sum()),
        "nothing to test": len(split.train.users) - len(table),
    }
    return table


class ValidationScore:
    """Mean validation NDCG@50 of a fixed sample of users, for choosing an epoch."""

    def __init__(self, train: Purchases, validation: Purchases) -> None:
        require(validation.items.equals(train.items), "Training and validation rows must share a catalogue.")
        known = validation.select(validation.users.isin(train.users)[validation.rows["user"]])
        self.users = known.sample_users(_STOPPING_USERS).users
        seen = train.matrix(self.users)
        self.task = Task(validation.matrix(self.users) > seen, Candidates(seen))
        require(self.task.targets.nnz, "No training user buys a new item in the validation rows.")

    def __call__(self, model: Scorer) -> float:
        return score_tasks(model, self.users, [self.task], [50])[0]["ndcg@50"].mean()


def measure_run(model: Scorer, split: Split) -> pd.DataFrame:
    """All that any notebook asks of a fit, a row a user. Columns without a prefix are on the test rows."""
    at_50 = ["recall@50", "ndcg@50"]
    tasks = {"": make_task(split), "validation ": make_task(split, "validation")}
    columns = {"validation ": at_50}
    for protocol in ("CIR", "UCIR"):
        for prefix, on, kept in ((f"{protocol} ", "test", REPORTED), (f"validation {protocol} ", "validation", at_50)):
            tasks[prefix], columns[prefix] = make_task(split, on, protocol), kept
    tables = score_tasks(model, split.train.users, list(tasks.values()), [50, 100])
    named = [
        table[columns.get(prefix, table.columns)].add_prefix(prefix)
        for prefix, table in zip(tasks, tables, strict=True)
    ]
    return pd.concat(named, axis=1)
