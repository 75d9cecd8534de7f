"""How well a model ranks items among others that had sold about as often."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pricerec_core.data.purchases import Split
from pricerec_core.kernels.top_items import Candidates
from pricerec_core.metrics.lists import ndcg
from pricerec_core.metrics.ranking import Scorer, Task, make_task, rank_tasks

#: By label, the fewest and the most buyers in training that an item of each group has.
GROUPS = {"none": (0, 0), "1 to 4": (1, 4), "5 to 19": (5, 19), "20 to 79": (20, 79), "80 or more": (80, np.inf)}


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
    buyers = split.train.matrix().sum(axis=0)
    whole, tasks = make_task(split), []
    for fewest, most in groups.values():
        is_member = (buyers >= fewest) & (buyers <= most)
        targets = whole.targets.multiply(is_member).tocsr()
        targets.eliminate_zeros()
        only_members = np.tile([False, True], (targets.shape[0], 1))
        tasks.append(Task(targets, Candidates(whole.candidates.excluded, is_member.astype(int), only_members)))
    ranked = rank_tasks(model, split.train, split.train.users, tasks, k)
    return pd.DataFrame(
        {label: pd.Series(ndcg(lists), lists.users) for label, lists in zip(groups, ranked, strict=True)}
    )
