"""Ranks the full catalogue for each user of a split, and measures the lists."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from pricerec_core.data.ids import is_among
from pricerec_core.data.known import Known
from pricerec_core.data.purchases import Purchases, Split
from pricerec_core.errors import require
from pricerec_core.kernels.top_items import Candidates, TopItems, hits_of, top_items_of_each
from pricerec_core.metrics.lists import Lists, Metric, cutoffs, measure, ndcg

# Early stopping compares epochs on at most this many users, which bounds its cost.
_STOPPING_USERS = 5000


#: The four metrics that the PUP paper reports.
REPORTED = ["recall@50", "ndcg@50", "recall@100", "ndcg@100"]
_USUAL = ("recall", "ndcg", "capped_recall")
#: A run keeps each user's test list, of this length, in the column LIST.
KEPT_RANKS, LIST = 100, "list"


class Scorer(Protocol):
    """What is asked of a fitted ranking model."""

    @property
    def known(self) -> Known: ...

    def score_rows(self, users: np.ndarray) -> np.ndarray: ...


class Task(NamedTuple):
    """What to find, and among which items. Both have a row for each training user."""

    targets: sparse.csr_array
    candidates: Candidates

    def take(self, rows: np.ndarray) -> Task:
        excluded, groups, is_open = self.candidates
        return Task(self.targets[rows], Candidates(excluded[rows], groups, None if is_open is None else is_open[rows]))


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


def rank_tasks(model: Scorer, train: Purchases, users: pd.Index, tasks: Sequence[Task], k: int) -> list[Lists]:
    """Each task's lists for those of `users` who have targets in it. Every user is scored once."""
    return rank_side_by_side([model], lambda rows: [model.score_rows(rows)], train, users, tasks, k)[0]


def rank_side_by_side(
    models: Sequence[Scorer],
    score_rows: Callable[[np.ndarray], Iterable[np.ndarray]],
    train: Purchases,
    users: pd.Index,
    tasks: Sequence[Task],
    k: int,
) -> list[list[Lists]]:
    """`rank_tasks` for models of the same users and items, whose scores `score_rows` yields in turn."""
    known = models[0].known
    rows = known.users.get_indexer(users)
    require((rows >= 0).all(), "The model was not fitted on this split's training users.")
    needed = np.flatnonzero(sum(np.diff(task.targets.indptr) for task in tasks))
    if len(needed) < len(users):
        users, rows, tasks = users[needed], rows[needed], [task.take(needed) for task in tasks]

    def lists_of(tops: list[TopItems]) -> list[Lists]:
        return [_lists(train, users, top.items, task.targets) for task, top in zip(tasks, tops, strict=True)]

    pools = [task.candidates for task in tasks]
    return [lists_of(tops) for tops in top_items_of_each(score_rows, len(models), rows, pools, known.tie_order, k)]


def _lists(train: Purchases, users: pd.Index, items: np.ndarray, targets: sparse.csr_array) -> Lists:
    relevant = np.diff(targets.indptr)
    kept = slice(None) if relevant.all() else relevant > 0
    return Lists(users[kept], items[kept], hits_of(items, targets)[kept], relevant[kept], train)


def evaluate(
    model: Scorer,
    split: Split,
    k: int | Sequence[int] = (50, 100),
    on: str = "test",
    protocol: str = "all",
    metrics: Iterable[str | Metric] = _USUAL,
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
        metrics: Names from `metrics.lists.METRICS`, or functions like those there.
    """
    ks = cutoffs(k)
    require(model.known.items.equals(split.train.items), "The model was fitted on another catalogue.")
    (lists,) = rank_tasks(model, split.train, split.train.users, [make_task(split, on, protocol)], max(ks))
    table = measure(lists, metrics, ks)
    table.attrs["left_out"] = {
        "nothing to train on": int((~is_among(getattr(split, on).users, split.train.users)).sum()),
        "nothing to test": len(split.train.users) - len(table),
    }
    return table


class ValidationScore:
    """Mean validation NDCG@50 of a fixed sample of users, for choosing an epoch."""

    def __init__(self, train: Purchases, validation: Purchases) -> None:
        require(validation.items.equals(train.items), "Training and validation rows must share a catalogue.")
        self.train = train
        self.users = validation.of_users(train.users).sample_users(_STOPPING_USERS).users
        seen = train.matrix(self.users)
        self.task = Task(validation.matrix(self.users) > seen, Candidates(seen))
        require(self.task.targets.nnz, "No training user buys a new item in the validation rows.")

    def __call__(self, model: Scorer) -> float:
        (lists,) = rank_tasks(model, self.train, self.users, [self.task], 50)
        return ndcg(lists).mean()


def measure_run(validated: Scorer, tested: Scorer, split: Split) -> pd.DataFrame:
    """All that any notebook asks of a run, a row a user. Columns without a prefix are on the test rows.

    The two models are the same, unless the second was fitted on the validation rows too.
    """
    protocols = {"": "all", "CIR ": "CIR", "UCIR ": "UCIR"}
    users = split.train.users
    on_test = [make_task(split, "test", protocol) for protocol in protocols.values()]
    on_validation = [make_task(split, "validation", protocol) for protocol in protocols.values()]
    if tested is validated:
        ranked = rank_tasks(tested, split.train, users, on_test + on_validation, KEPT_RANKS)
    else:
        ranked = rank_tasks(tested, split.train, users, on_test, KEPT_RANKS)
        ranked += rank_tasks(validated, split.train, users, on_validation, KEPT_RANKS)

    tables = []
    for prefix, test, validation in zip(protocols, ranked[:3], ranked[3:], strict=True):
        tables.append(measure(test, ["recall", "ndcg"] if prefix else _USUAL, [50, 100]).add_prefix(prefix))
        tables.append(measure(validation, ["recall", "ndcg"], [50]).add_prefix(f"validation {prefix}"))
    tables.append(pd.Series(list(ranked[0].items), ranked[0].users, object, LIST))
    return pd.concat(tables, axis=1)


def kept_lists(per_user: pd.DataFrame, split: Split) -> Lists:
    """The test lists that `measure_run` kept."""
    kept = per_user[LIST].dropna()
    require(len(kept), "No training user has test rows.")
    targets = make_task(split).targets[split.train.users.get_indexer(kept.index)]
    return _lists(split.train, kept.index, np.stack(kept.tolist()), targets)
