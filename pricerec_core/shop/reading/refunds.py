"""Refunds cancel what they refund."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pricerec_core.shop.reading import values
from pricerec_core.shop.reading.lines import Lines


@dataclass(slots=True)
class _Sale:
    position: int
    price: float
    bought: float
    left: float

    @property
    def is_refunded(self) -> bool:
        """Less than half a unit is left. A refund of money alone may hold back a fee."""
        return self.left < min(self.bought, 1) / 2


def drop_refunded(lines: Lines, decimal: str | None) -> None:
    """Drop the refunds, the sales that they take back in full, and the sales that are marked as undone."""
    quantity = lines["quantity"].fillna(1) if "quantity" in lines else pd.Series(1.0, lines.frame.index)
    is_refund = lines["is_refund"] | (lines["price"] < 0) | (quantity < 0)
    kept_units = quantity
    for role in ("refunded_units", "cancelled_units"):
        if role in lines:
            kept_units = kept_units - values.amounts(lines[role], decimal)[0].abs().fillna(0)
    taken_back = np.zeros(len(lines), bool)
    if is_refund.any():
        taken_back[_refunded_sales(lines, quantity.to_numpy(), is_refund.to_numpy())] = True
    lines.drop(
        {
            "a refunded or cancelled status": lines["undone"],
            "a refund or no units": is_refund | (quantity == 0),
            "a sale that was refunded": (kept_units <= 0) | taken_back,
        }
    )


def _refunded_sales(lines: Lines, quantity: np.ndarray, is_refund: np.ndarray) -> list[int]:
    """A refund takes back the customer's units of that item: from its own order first, then the latest before it."""
    user, item = (lines[role].cat.codes.to_numpy(np.int64) for role in ("user", "item"))
    pair = user * (item.max() + 1) + item
    is_sale = (quantity > 0) & (lines["price"] > 0).to_numpy()
    is_gift = (lines["price"] == 0).to_numpy()  # given or returned, it has nothing to do with what was paid for
    involved = np.flatnonzero(np.isin(pair, pair[is_refund]) & (is_refund | is_sale) & ~is_gift)
    time, price = lines["time"].to_numpy(), lines["price"].abs().to_numpy()
    # At one moment, sales come before refunds. Price and quantity only make the order independent of the file's.
    involved = involved[np.lexsort((quantity[involved], price[involved], is_refund[involved], time[involved]))]
    order = np.full(len(involved), -1)
    if "order" in lines:
        order = values.group_numbers(lines["order"].take(involved)).fillna(-1).to_numpy(np.int64)

    sales: list[_Sale] = []
    of_pair: dict[int, list[_Sale]] = defaultdict(list)
    of_order: dict[tuple[int, int], list[_Sale]] = defaultdict(list)
    columns = (involved, pair[involved], order, quantity[involved], price[involved], is_refund[involved])
    for position, key, number, units, each, refunds in zip(*(column.tolist() for column in columns), strict=True):
        if refunds:
            own_order = of_order.get((key, number)) if number >= 0 else None
            _take_back(of_pair[key] if own_order is None else own_order, units, each)
        else:
            sales.append(sale := _Sale(position, each, bought=units, left=units))
            of_pair[key].append(sale)
            of_order[key, number].append(sale)
    return [sale.position for sale in sales if sale.is_refunded]


def _take_back(sales: list[_Sale], quantity: float, price: float) -> None:
    """Take one refund from the latest `sales`. It is of units if its quantity is negative, and else of money."""
    is_money = quantity >= 0 and price > 0
    owed = price * (quantity or 1) if is_money else abs(quantity)
    while sales and owed > 1e-9:
        sale = sales[-1]
        worth = sale.price if is_money else 1
        taken = min(sale.left, owed / worth)
        sale.left -= taken
        owed -= taken * worth
        if owed > 1e-9 or sale.left <= 0:
            sales.pop()
