"""How well a model ranks items among others that had sold about as often."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from pricerec_core.data.purchases import Split
from pricerec_core.kernels.top_items import Candidates
from pricerec_core.metrics.lists import ndcg
from pricerec_core.metrics.ranking import Scorer, Task, make_task, rank_tasks

#: By label, the fewest and the most buyers in training that an item of each group has.
GROUPS = {"none": (0, 0), "1 to 4": (1, 4), "5 to 19": (5, 19), "20 to 79": (20, 79), "80 or more": (80, np.inf)}


def tasks_by_sales(split: Split, ranges: Iterable[tuple[float, float]]) -> list[Task]:
    """For each range of buyers in training, the task of ranking just the items that had so many."""
    buyers = split.train.matrix().sum(axis=0)
    whole, tasks = make_task(split), []
    for fewest, most in ranges:
        is_member = (buyers >= fewest) & (buyers <= most)
        targets = whole.targets.multiply(is_member).tocsr()
        targets.eliminate_zeros()
        # A row with nothing to find is not ranked at all.
        is_open = np.column_stack([np.zeros(targets.shape[0], bool), np.diff(targets.indptr) > 0])
        tasks.append(Task(targets, Candidates(whole.candidates.excluded, is_member.astype(int), is_open)))
    return tasks


def ndcg_by_sales(
    model: Scorer, split: Split, k: int = 10, groups: Mapping[str, tuple[float, float]] = GROUPS
) -> pd.DataFrame:
    """A row a user and a column a group: NDCG@k when both candidates and targets come from that group alone.

    A user with no test item in a group has NaN there.

    Args:
        model: Fitted on the split's training rows.
        split: The data.
        k: The length of the lists.
        groups: As `GROUPS`.
    """
    ranked = rank_tasks(model, split.train, split.train.users, tasks_by_sales(split, groups.values()), k)
    return pd.DataFrame(
        {label: pd.Series(ndcg(lists), lists.users) for label, lists in zip(groups, ranked, strict=True)}
    )
