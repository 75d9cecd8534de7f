"""The EARP paper's seven baselines, and BiasedMF."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from pricerec_core.data.grades import log_scaled, recorded_expenditures, scaled_pricing
from pricerec_core.data.ratings import Ratings
from pricerec_core.models.base import setting
from pricerec_core.models.rater import STARS, Rater
from pricerec_core.training.alternating import Columns, Factors, descend, row_products

_LADDERS = {
    "rating": (0.002, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.3, 0.6, 1.2, 2.5),
    "vector": (0.1, 0.2, 0.4, 0.8, 1.5, 3.0, 6.0, 12.0, 25.0, 50.0, 100.0),
}
_LEAST_PENALTY = 1e-4


def penalty(default: float) -> Any:
    return setting(default, least=_LEAST_PENALTY)


def observed(train: Ratings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return train.rows["user"].to_numpy(), train.rows["item"].to_numpy(), train.rows["rating"].to_numpy()


class UserMean(Rater):
    """The mean of the user's ratings."""

    def learn(self, train: Ratings) -> dict[str, Any]:
        return {}

    def predict_rows(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        return self.learned["user_means"][user]


class ItemMean(UserMean):
    """The mean of the item's ratings."""

    def predict_rows(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        return self.learned["item_means"][item]


class PMF(Rater):
    """Matrix factorization (Salakhutdinov and Mnih, 2008): r = p_i·q_j.

    Alternating least squares minimises the squared error plus `gamma` (|P|² + |Q|²). With
    `penalise="rating"` each vector's penalty counts once for each of its ratings, as under SGD;
    with "vector" it counts once. It stops when a sweep gains less than the share `tolerance`.
    """

    rank: int = setting(10, least=1, below=257)
    gamma: float = penalty(0.08)
    penalise: str = setting("rating", choices=("rating", "vector"))
    sweeps: int = setting(30, least=1)
    tolerance: float = setting(5e-4)
    seed: int = setting(0)

    def search_grids(self) -> list[dict[str, Any]]:
        """A grid for each way of counting penalties, since their sizes differ by the ratings in a row."""
        return [
            {**dict.fromkeys(self.penalty_names(), ladder), **self.search_space, "penalise": (counted,)}
            for counted, ladder in _LADDERS.items()
        ]

    def penalty_names(self) -> list[str]:
        return ["gamma"]

    def columns(self, train: Ratings, bias_penalty: float | None = None) -> list[Columns]:
        """P and Q, between a user bias and an item bias if those have a penalty."""
        rng, counts = np.random.default_rng(self.seed), (len(train.users), len(train.items))
        users, items = np.zeros((counts[0], self.rank)), rng.normal(0, 0.1, (counts[1], self.rank))
        if bias_penalty is None:
            # Without biases, the factors must carry the mean rating.
            items[:, 0] += np.sqrt(abs(self.learned["mean"]))
            return [Columns(users, items, self.gamma, self.gamma)]
        user_ones, item_ones = (np.ones((count, 1)) for count in counts)
        return [
            Columns(0 * user_ones, item_ones, bias_penalty, None),
            Columns(users, items, self.gamma, self.gamma),
            Columns(user_ones, 0 * item_ones, None, bias_penalty),
        ]

    def factors(self, train: Ratings, columns: list[Columns], offset: float = 0.0) -> Factors:
        user, item, rating = observed(train)
        factors = Factors(user, item, columns, self.penalise == "rating")
        factors.aim(rating - offset)
        return factors

    def solve(self, factors: Factors, offset: float = 0.0, sweep: Callable[[], float] | None = None) -> dict[str, Any]:
        objective = descend(sweep or factors.sweep, self.sweeps, self.tolerance)
        users, items = factors.tables
        return {"user_vectors": users, "item_vectors": items, "offset": np.array(offset), "objective": objective}

    def learn(self, train: Ratings) -> dict[str, Any]:
        return self.solve(self.factors(train, self.columns(train)))

    def predict_rows(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        learned = self.learned
        return learned["offset"] + row_products(learned["user_vectors"], learned["item_vectors"], user, item)


class BiasedMF(PMF):
    """r = mean + b_i + b_j + p_i·q_j (Koren et al., 2009). The paper lacks it, and EARP-M contains a b_i."""

    bias_penalty: float = penalty(0.04)

    def penalty_names(self) -> list[str]:
        return ["gamma", "bias_penalty"]

    def learn(self, train: Ratings) -> dict[str, Any]:
        mean = self.learned["mean"]
        return self.solve(self.factors(train, self.columns(train, self.bias_penalty), mean), mean)


class LLORMA(PMF):
    """Local low-rank models (Lee et al., 2013): a weighted PMF around each of `anchors` random ratings.

    Distance is (2/π) arccos of the cosine between a global PMF's vectors, and a weight is
    max(0, 1 - (distance / `bandwidth`)²) for the user times that for the item. A prediction is the
    weighted mean of the local models, or the global model's where no anchor is near.
    """

    anchors: int = setting(50, least=1, below=1001)
    bandwidth: float = setting(0.8, least=1e-3)

    def learn(self, train: Ratings) -> dict[str, Any]:
        overall, (user, item, rating) = super().learn(train), observed(train)
        tables = overall["user_vectors"], overall["item_vectors"]
        anchors = np.random.default_rng(self.seed).choice(len(train), min(self.anchors, len(train)), replace=False)
        near_user, near_item = self._kernel(tables[0], user[anchors]), self._kernel(tables[1], item[anchors])
        local = []
        for users_weight, items_weight in zip(near_user, near_item, strict=True):
            weights = users_weight[user] * items_weight[item]
            factors = Factors(
                user, item, [Columns(*tables, self.gamma, self.gamma)], self.penalise == "rating", weights
            )
            factors.aim(np.sqrt(weights) * rating, np.sqrt(weights))
            descend(factors.sweep, self.sweeps, self.tolerance)
            local.append(factors.tables)
        local_users, local_items = map(np.stack, zip(*local, strict=True))
        return overall | {
            "near_user": near_user,
            "near_item": near_item,
            "local_users": local_users,
            "local_items": local_items,
        }

    def _kernel(self, vectors: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
        distance = 2 / np.pi * np.arccos((units[anchors] @ units.T).clip(-1, 1))
        return (1 - (distance / self.bandwidth) ** 2).clip(min=0)

    def predict_rows(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        total, weights = np.zeros((2, len(user)))
        parts = (self.learned[name] for name in ("near_user", "near_item", "local_users", "local_items"))
        for near_user, near_item, users, items in zip(*parts, strict=True):
            weight = near_user[user] * near_item[item]
            total += weight * row_products(users, items, user, item)
            weights += weight
        return np.divide(total, weights, out=super().predict_rows(user, item), where=weights > 0)


class CPMF(PMF):
    """Cost-aware PMF (after Ge et al., 2011; a reconstruction): r = (1 - (c_i - ṽ_j)²) p_i·q_j.

    Each user's cost c_i is the best of 101 values from 0 to 1.
    """

    def learn(self, train: Ratings) -> dict[str, Any]:
        (user, item, rating), pricing = observed(train), scaled_pricing(train)
        factors, grid = self.factors(train, self.columns(train)), np.linspace(0, 1, 101)
        cost, price = np.full(len(train.users), 0.5), pricing[item]

        def sweep() -> float:
            factors.aim(rating, 1 - (cost[user] - price) ** 2)
            factors.sweep()
            # The error is a + b c + d c², so a user's squared error is a quartic in their cost.
            d = factors.products()
            a, b = rating - d * (1 - price**2), -2 * d * price
            quartic = [np.bincount(user, term) for term in (a * a, 2 * a * b, b * b + 2 * a * d, 2 * b * d, d * d)]
            errors = np.polynomial.polynomial.polyval(grid, np.array(quartic))
            cost[:] = grid[errors.argmin(axis=1)]
            return errors.min(axis=1).sum() + factors.penalty()

        return self.solve(factors, sweep=sweep) | {"cost": cost, "pricing": pricing}

    def predict_rows(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        return (1 - (self.learned["cost"][user] - self.learned["pricing"][item]) ** 2) * super().predict_rows(
            user, item
        )


class RatingFM(BiasedMF):
    """A factorization machine on the user, the item and ṽ: BiasedMF + ṽ_j (w + z·p_i + z·q_j)."""

    def learn(self, train: Ratings) -> dict[str, Any]:
        (user, item, rating), mean, pricing = observed(train), self.learned["mean"], scaled_pricing(train)
        factors = self.factors(train, self.columns(train, self.bias_penalty), mean)
        (users, items), latent, price = factors.tables, slice(1, 1 + self.rank), pricing[item].astype(np.float32)
        shared = np.zeros(1 + self.rank)  # w, then z
        w, z = shared[:1], shared[1:]

        def sweep() -> float:
            shift = np.pad(z, 1).astype(np.float32)
            factors.aim(rating - mean - (pricing * (w + items[:, latent] @ z))[item])
            factors.solve(0, items + np.outer(pricing, shift))
            factors.aim(rating - mean - price * (w + users[:, latent] @ z)[user])
            of_rating = users.take(user, axis=0)
            factors.solve(1, of_rating + np.outer(price, shift), by_rating=True)
            design = (of_rating + items.take(item, axis=0))[:, :-1].astype(float)
            design[:, 0] = 1
            design *= price[:, None]
            shared[:], objective = ridge(design, rating - mean - factors.products(), self.gamma)
            return objective + factors.penalty()

        return self.solve(factors, mean, sweep) | {"shared": shared, "pricing": pricing}

    def predict_rows(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        learned = self.learned
        of_user, of_item = (learned[name][:, 1:-1] @ learned["shared"][1:] for name in ("user_vectors", "item_vectors"))
        slope = learned["shared"][0] + of_user[user] + of_item[item]
        return super().predict_rows(user, item) + learned["pricing"][item] * slope


def ridge(design: np.ndarray, targets: np.ndarray, strength: float) -> tuple[np.ndarray, float]:
    """The weights that all ratings share, penalised once, and the objective that they reach."""
    weights = np.linalg.solve(design.T @ design + strength * np.eye(design.shape[1]), design.T @ targets)
    return weights, np.square(targets - design @ weights).sum() + strength * weights @ weights


class CoMF(PMF):
    """Collective factorization: the same user vectors fit the ratings and the expenditures.

    Expenditures are log-scaled to the stars' range, and their errors count `expenditure_weight` times.
    """

    expenditure_weight: float = setting(0.1, least=1e-6)

    search_space: ClassVar = {"expenditure_weight": (1e-5, 1e-4, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)}

    def learn(self, train: Ratings) -> dict[str, Any]:
        (user, item, rating), spent = observed(train), STARS * log_scaled(recorded_expenditures(train))
        (shared,), recorded = self.columns(train), train.rows["expenditure"].notna().to_numpy()
        # Each business appears twice: once to be rated, once to be paid.
        codes = np.r_[user, user[recorded]], np.r_[item, item[recorded] + len(train.items)]
        weights = np.r_[np.ones(len(rating)), np.full(len(spent), self.expenditure_weight)]
        doubled = shared._replace(items=np.tile(shared.items, (2, 1)))
        factors = Factors(*codes, [doubled], self.penalise == "rating", weights)
        factors.aim(np.sqrt(weights) * np.r_[rating, spent], np.sqrt(weights))
        return self.solve(factors)
