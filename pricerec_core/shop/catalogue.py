"""Today's catalogue: what a shop offers, at what price, and under what name."""

import numpy as np
import pandas as pd

from pricerec_core.data.publishers import amazon_category
from pricerec_core.errors import require
from pricerec_core.shop.reading import values
from pricerec_core.shop.reading.columns import CATALOGUE_NAMES, find_columns, header_score
from pricerec_core.shop.reading.identities import fee_labels
from pricerec_core.shop.reading.lines import Lines
from pricerec_core.shop.reading.platforms import PRODUCT_EXPORTS, letters, recognise
from pricerec_core.shop.reading.tables import Source, Table, open_table
from pricerec_core.shop.reading.times import parse_times

FACTS = ("category", "price", "name", "stock", "parent")

_YES = (
    "1 true yes y active enabled live publish published visible available instock lowstock low limited new current "
    "seasonal clearance sale onsale backorder onbackorder preorder continue notify unlimited parent"
)
_NO = (
    "0 false no n deny inactive disabled draft pending private hidden unlisted unpublished archived deleted trash "
    "discontinued retired obsolete unavailable notavailable outofstock soldout"
)
_TOTALS = ["Total", "TOTAL", "Totals", "Grand Total", "Grand total"]
_OPTIONS = ("option_1", "option_2", "option_3")


def read_catalogue(
    source: Source,
    item: str | None = None,
    *,
    category: str | None = None,
    price: str | None = None,
    name: str | None = None,
    stock: str | None = None,
    parent: str | None = None,
    status: str | None = None,
    decimal: str | None = None,
    currency: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a list of ids, a table of products, or the product export of Shopify or WooCommerce.

    Columns are found by their usual names unless named here; "" says that there is none.

    Args:
        source: A file or a DataFrame, with a line for each item.
        item: The column of ids.
        category: The column of categories.
        price: The column of today's unit prices.
        name: The column of product names.
        stock: The column of units in stock.
        parent: The column that names the product of which an item is a variant.
        status: The column that says whether an item is active, archived and so on.
        decimal: The decimal mark, "." or ",", where no amount shows it.
        currency: The currency to keep, of several.
        encoding: The text's encoding.
        sheet: The sheet of a workbook.

    Returns:
        A row for each item, with the column `item` and whichever of `category`, `price`, `name`, `stock` and
        `parent` the file has. The stock is 0 for an item that is not on offer, for whatever reason. It is
        missing for one that is on offer without a count, such as one whose inventory is not tracked. If some
        items look like fees, such as postage, the column `is_fee` marks them.
    """
    given = {
        "item": item,
        "category": category,
        "price": price,
        "name": name,
        "stock": stock,
        "parent": parent,
        "status": status,
    }
    table = open_table(source, given.values(), encoding, sheet)
    if len(table.columns) == 1 and not header_score(table.columns, given.values()):
        ids = values.labels(table.read([0])[0].rename("item")).dropna().tolist()
        first_id = [] if isinstance(source, pd.DataFrame) else table.columns  # a bare list has no header
        table = open_table(pd.DataFrame({"item": [*first_id, *ids]}))
    products = read_products(table, given, decimal, currency).frame.reset_index(drop=True)
    labels = products.filter(["item", "name"])
    is_fee = labels.apply(lambda column: column.isin(fee_labels(column.astype("category")))).any(axis=1)
    return products.assign(is_fee=is_fee) if is_fee.any() else products


def read_products(table: Table, given: dict[str, str | None], decimal: str | None, currency: str | None) -> Lines:
    """A line for each item, with its id and whichever of `FACTS` the table has."""
    platform = recognise(table.columns, PRODUCT_EXPORTS)
    roles = dict.fromkeys([*CATALOGUE_NAMES, *platform.columns]) | given
    lines = Lines(table, find_columns(table.columns, roles, ["item"], platform, CATALOGUE_NAMES), platform)
    if not platform.name:  # a platform's lines without an id may still describe a product
        lines.drop({"no item id": lines["item"].isna(), "a total": lines["item"].isin(_TOTALS)})
    if "price" in lines:
        _prices(lines, decimal, currency)
    if "stock" in lines:
        lines["stock"] = _counts(lines["stock"], decimal)
    for role in list(lines.frame):
        if role not in ("price", "stock"):
            lines[role] = values.labels(lines[role], ids=role in ("item", "parent")).astype("str")

    _categories(lines)
    if "parent_row" in lines:
        _link_variations(lines)
    if "parent" in lines:
        _inherit(lines, ["category", "name", "status", "published"] if platform.name else ["category", "name"])
    _name_variants(lines)
    if platform.joins_on_sku and "name" in lines:
        # The orders know a product without a SKU by its name. A line with no price either holds only a picture.
        has_price = lines["price"].notna() if "price" in lines else False
        lines["item"] = lines["item"].fillna(lines["name"].where(has_price & lines["item"].isna()))
    lines.drop({"no item id": lines["item"].isna()})
    _stock_on_offer(lines)
    lines.frame = _one_line_each(lines)
    return lines


def _prices(lines: Lines, decimal: str | None, currency: str | None) -> None:
    """A sale price holds in place of the regular one, between its dates if it has any."""
    lines.parse_money("price", decimal, currency)
    if "sale_price" in lines:
        sale, today = values.amounts(lines["sale_price"], decimal)[0], pd.Timestamp.now()
        if "sale_starts" in lines:
            sale = sale.mask(parse_times(lines["sale_starts"]) > today)
        if "sale_ends" in lines:
            sale = sale.mask(parse_times(lines["sale_ends"]) < today.normalize())
        lines["price"] = sale.where(sale > 0, lines["price"])


def _says_yes(column: pd.Series) -> pd.Series:
    """True or False by the word in each cell, and missing where there is none."""
    meanings = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
    words = column.mask(values.is_empty(column))
    known = {word: False if word == "-1" else meanings.get(letters(word)) for word in words.dropna().unique()}
    for word, meaning in known.items():
        if meaning is None:
            advice = "Write 'active' or 'inactive' there, or give the column another name."
            values.refuse(column, word, f"does not say whether the item is on offer. {advice}")
    return words.map(known).astype("boolean")


def _counts(stock: pd.Series, decimal: str | None) -> pd.Series:
    """Units in stock. A word such as "sold out" is 0, and one such as "in stock" gives no count."""
    if stock.dtype.kind in "iuf":
        return stock.astype(float)
    text = values.labels(stock, ids=False).astype("str").rename(stock.name)
    is_number = text.str.contains(r"\d")
    counts = values.amounts(text.where(is_number).str.strip("+>"), decimal)[0]
    return counts.mask(~_says_yes(text.mask(is_number)).fillna(True), 0.0)


def _categories(lines: Lines) -> None:
    if "category_list" in lines and "category" not in lines:  # "Tea > Green, Gifts": the first one counts
        lines["category"] = lines["category_list"].str.replace(r"([^\\]),.*", r"\1", regex=True).str.replace("\\,", ",")
        lines.names["category"] = lines.names["category_list"]
    if "other_category" in lines and "category" in lines:
        lines["category"] = lines["category"].fillna(lines["other_category"])
    if lines.names.get("category") == "categories:token_seq":  # RecBole writes a path as 'Beauty', 'Makeup'
        paths = lines["category"].str.strip("'\"").str.replace('"', "'").str.split("', '")
        lines["category"] = paths.map(amazon_category, "ignore").astype("str")


def _link_variations(lines: Lines) -> None:
    """A variation points at its product's line, by that line's SKU or as "id:11". Both then get one parent."""
    pointer = lines["parent_row"]
    own_name = lines["item"]
    if "row_id" in lines:
        by_id = "id:" + lines["row_id"]
        own_name = own_name.fillna(by_id)
        pointer = pointer.map(dict(zip(by_id.dropna(), own_name[by_id.notna()], strict=True))).fillna(pointer)
    is_parent = own_name.isin(pointer.dropna())
    lines["parent"] = pointer.fillna(own_name.where(is_parent)).astype("str")
    if "published" in lines:
        hidden_parents = own_name[is_parent & ~_says_yes(lines["published"]).fillna(True)]
        lines["published"] = lines["published"].mask(lines["parent"].isin(hidden_parents), "no")


def _inherit(lines: Lines, roles: list[str]) -> None:
    """What is written once for a product holds for all its variants."""
    for role in roles:
        if role in lines:
            lines[role] = lines[role].fillna(lines[role].groupby(lines["parent"]).transform("first"))


def _name_variants(lines: Lines) -> None:
    """Add a variant's options to its name, as Shopify's orders do: "Mug - Large / Blue"."""
    for role in _OPTIONS:
        if role in lines and "name" in lines:
            joint = " - " if role == _OPTIONS[0] else " / "
            lines["name"] = lines["name"] + (joint + lines[role].mask(lines[role] == "Default Title")).fillna("")


def _stock_on_offer(lines: Lines) -> None:
    """Fold all that the table says about availability into the stock."""
    flags = [role for role in ("status", "published", "in_stock") if role in lines]
    if not (flags or "stock" in lines or "discontinued" in lines):
        return
    stock = lines["stock"].clip(lower=0) if "stock" in lines else pd.Series(np.nan, lines.frame.index)
    if "tracker" in lines:
        stock = stock.mask(lines["tracker"].isna())
    for role in ("backorders", "in_stock") if lines.platform.name else ():  # the shop sells on when it runs out
        if role in lines:
            stock = stock.mask((stock == 0) & _says_yes(lines[role]).fillna(False))
    for role in flags:
        stock = stock.mask(~_says_yes(lines[role]).fillna(True), 0.0)
    if "discontinued" in lines:
        stock = stock.mask(values.is_set(lines["discontinued"]), 0.0)
    lines["stock"] = stock


def _one_line_each(lines: Lines) -> pd.DataFrame:
    """An item's stock in several places adds up. Its other facts must agree."""
    rows = lines.frame[["item", *(fact for fact in FACTS if fact in lines)]]
    if rows["item"].is_unique:
        return rows
    if lines.platform.name:  # a platform lets products share a SKU, as an archived one and its successor do
        rows = rows.sort_values("stock", key=lambda stock: stock == 0, kind="stable") if "stock" in rows else rows
        return rows.drop_duplicates("item").sort_index()
    for fact in rows.columns.intersection(["category", "price"]):
        stated = rows[["item", fact]].dropna().drop_duplicates()
        twice = stated.index[stated["item"].duplicated()]
        require(twice.empty, f"Line {twice.min()} of the items' table describes an item again, differently.")
    by_item = rows.groupby("item", sort=False)
    merged = by_item.first()
    if "stock" in rows:
        merged["stock"] = by_item["stock"].sum(skipna=False)
    return merged.reset_index()
