"""RP3beta: a random walk from a user to their item, a buyer of it, and that buyer's item (Paudel et al., 2016)."""

from typing import ClassVar

from scipy import sparse

from pricerec_core.data.purchases import Purchases
from pricerec_core.models.item_to_item import Neighbourhood
from pricerec_core.models.settings import setting


class RP3beta(Neighbourhood):
    """The sum, over the user's items, of the chance of walking on to the candidate, discounted by its popularity.

    The first step has the same chance for all of a user's items, so it changes no ranking and is left out.

    Args:
        alpha: Each step's chance is raised to this power.
        beta: A candidate's score is divided by its number of buyers raised to this power.
        neighbours: Each bought item passes a score only to this many items.
    """

    alpha: float = setting(0.5, ge=0, le=4)
    beta: float = setting(0.2, ge=0, le=4)

    search_space: ClassVar = {
        "alpha": (0.0, 0.2, 0.4, 0.5, 0.6, 0.8, 1.0, 1.3, 1.6),
        "beta": (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0),
        "neighbours": (20, 50, 100, 200, 500, 1000, 2000, 5000),
    }

    def learn(self, train: Purchases, validation: Purchases | None) -> None:
        bought = train.matrix()
        items_of_user, buyers_of_item = bought.sum(axis=1), bought.sum(axis=0).clip(min=1)
        item_to_user = (sparse.diags_array(buyers_of_item**-self.alpha) @ bought.T).tocsr()
        user_to_item = sparse.diags_array(items_of_user**-self.alpha) @ bought
        discounted = (user_to_item @ sparse.diags_array(buyers_of_item**-self.beta)).tocsr()
        self.keep_nearest(lambda items: (item_to_user[items] @ discounted).toarray())
