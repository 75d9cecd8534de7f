"""What a unit cost: the `price` that was paid, to learn from, and the `list_price` before discounts, to serve."""

import pandas as pd

from pricerec_core.errors import require
from pricerec_core.shop.reading import values
from pricerec_core.shop.reading.columns import (
    LINE_DISCOUNTS,
    LINE_TOTALS,
    PERCENT_DISCOUNTS,
    UNIT_PRICES,
    called,
    option,
    plain,
)
from pricerec_core.shop.reading.lines import Lines

PRICE_KINDS = ("unit", "total")
DISCOUNT_KINDS = ("line", "unit", "order", "percent", "fraction")


def unit_prices(lines: Lines, price_is: str | None, discount_is: str | None, decimal: str | None) -> None:
    """Replace the amounts as the file has them with a unit's price and list price. A refund's keep their sign."""
    is_total = (price_is or _kind_of_price(lines)) == "total"
    units: pd.Series | float = 1.0
    if "quantity" in lines:
        units = lines["quantity"].abs().replace(0, 1)
        units = units if is_total else units.fillna(1)
    if is_total:
        lines.note(
            "A unit price is the line's total divided by its quantity."
            if "quantity" in lines
            else "There is no quantity column, so each line's total is taken as the price of one unit."
        )
    listed = (lines["price"] / units).round(8) if is_total else lines["price"]

    paid = listed
    if "discount" in lines or "order_discount" in lines:
        value = (listed * units).clip(lower=0)
        discount = _discounts(lines, value, units, is_total, discount_is, decimal)
        if (is_discounted := discount > 0).any():
            paid = listed.mask(is_discounted, ((value - discount).clip(lower=0) / units).round(8))
            lines.note(f"{is_discounted.sum():,} lines have a discount, which is taken off their price.")

    if "list_total" in lines:
        lines["list_price"] = values.amounts(lines["list_total"], decimal)[0] / units
    elif "list_price" in lines:
        lines["list_price"] = values.amounts(lines["list_price"], decimal)[0]
    lines["list_price"] = (
        lines["list_price"].where(lines["list_price"] > 0, listed) if "list_price" in lines else listed
    )
    lines["price"] = paid


def _is_declared(lines: Lines, role: str) -> bool:
    return any(called([lines.names[role]], name) for name in lines.platform.columns.get(role, []))


def _kind_of_price(lines: Lines) -> str | None:
    name = lines.names["price"]
    if _is_declared(lines, "price"):
        return lines.platform.price_is
    if plain(name) in LINE_TOTALS.split():
        return "total"
    require(
        plain(name) in (*UNIT_PRICES.split(), "listprice")
        or "quantity" not in lines
        or lines["quantity"].dropna().abs().isin([0, 1]).all(),
        f"There is a quantity column, and {name!r} could be a unit price or the line's total. "
        f"Say which with {option('price_is', 'unit')} or 'total'.",
    )
    return "unit"


def _discounts(
    lines: Lines, value: pd.Series, units: pd.Series | float, is_total: bool, kind: str | None, decimal: str | None
) -> pd.Series:
    """What comes off each line's `value`: its own discount, and its share of its order's."""
    own = pd.Series(0.0, value.index)
    if "discount" in lines:
        text = values.labels(lines["discount"], ids=False)
        spellings = text.cat.categories.to_series()
        is_text = lines["discount"].dtype == "category" or spellings.str.contains("%").any()
        column = values.respelled(text, spellings.str.strip("% ")) if is_text else lines["discount"]
        amount = values.amounts(column.rename(lines.names["discount"]), decimal)[0].abs().fillna(0)
        if amount.any():
            kind = kind or _kind_of_discount(lines, spellings[spellings.str.contains("[1-9]")], is_total)
        if kind == "order":
            return _shares(lines, amount, value)
        if kind:
            own = amount * {"line": 1, "unit": units, "percent": value / 100, "fraction": value}[kind]
        too_large = (own > value + 0.05) & (value > 0)
        require(
            _is_declared(lines, "discount") or not too_large.any(),
            f"Line {too_large.idxmax()}: the discount is more than the line is worth. {_ask_about_discount(lines)}",
        )
    if "order_discount" not in lines or "order" not in lines:
        return own
    # The order's figure includes its lines' own discounts, and any on the postage, which the subtotal does not.
    order = values.group_numbers(lines["order"])
    rest = values.amounts(lines["order_discount"], decimal)[0].abs() - own.groupby(order).transform("sum")
    if "order_subtotal" in lines:
        subtotal = values.amounts(lines["order_subtotal"], decimal)[0]
        rest = rest.clip(upper=(value - own).groupby(order).transform("sum") - subtotal)
    return own + _shares(lines, rest.round(6).clip(lower=0), value - own)


def _shares(lines: Lines, order_discount: pd.Series, value: pd.Series) -> pd.Series:
    """An order's discount, written once or on each line, divided among its lines in proportion to their value."""
    require("order" in lines, f"A discount on an order needs the orders' column. Name it with {option('order')}.")
    order = values.group_numbers(lines["order"])
    share = value / value.groupby(order).transform("sum")
    return (order_discount.groupby(order).transform("max") * share).fillna(0)


def _kind_of_discount(lines: Lines, spellings: pd.Series, is_total: bool) -> str | None:
    """None where the price is net of the discount already."""
    name = lines.names["discount"]
    if _is_declared(lines, "discount"):
        return "line"
    if is_total or plain(lines.names["price"]) in ("netsales", "pricepaid", "sales", "revenue", "total", "totalamount"):
        lines.note(f"{lines.names['price']!r} is taken to be net of {name!r}. If not, use {option('discount_is')}.")
        return None
    if "%" in name or plain(name) in PERCENT_DISCOUNTS.split() or spellings.str.contains("%").all():
        # A spreadsheet shows 0.2 as 20%, so a column of numbers below 1 could be either.
        below_one = spellings.str.fullmatch(r"-?0?[.,]\d+").all()
        require(not below_one, f"{name!r} could hold percentages or fractions. {_ask_about_discount(lines)}")
        return "percent"
    require(
        plain(name) in LINE_DISCOUNTS.split(),
        f"The column {name!r} does not say what kind of discount it holds. {_ask_about_discount(lines)}",
    )
    return "line"


def _ask_about_discount(lines: Lines) -> str:
    return (
        f"Say what {lines.names['discount']!r} is with {option('discount_is', 'line')}: an amount off the 'line', "
        "each 'unit' or the 'order', a 'percent' or a 'fraction'. If the price is net of it already, "
        "use discount='' (--discount '')."
    )
