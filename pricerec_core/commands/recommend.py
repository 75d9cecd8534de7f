"""`pricerec recommend`."""

import math
import os
import sys
from collections.abc import Container, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import pricerec_core as pr
from pricerec_core.commands.arguments import require_new_output
from pricerec_core.errors import require
lazy from pricerec_core.data.ids import id_list
lazy from pricerec_core.export import csv_text, write_table
lazy from pricerec_core.models.products import Products, seems_discontinued
lazy from pricerec_core.models.serving import rows_of

# An option that takes one word or more. With none, as from an empty shell variable, it is refused.
Words = Annotated[list[str] | None, Parameter(consume_multiple=1)]


@Parameter(name="*", group="Reading the --in-stock file")
@dataclass(frozen=True, kw_only=True)
class CatalogueOptions:
    """The keywords of `read_catalogue`. None leaves the choice to the reader.

    Args:
        item: The column of ids.
        price: The price column, or '' for none.
        category: The category column, or '' for none.
        name: The column of product names, or '' for none.
        stock: The column of units in stock, or '' for none.
        parent: The column that names a variant's product, or '' for none.
        status: The column that says whether an item is active, or '' for none.
        decimal: The decimal mark: a point or a comma.
        currency: Keep only the lines in this currency.
        encoding: The text's encoding, if it is not UTF-8.
        sheet: The sheet of a workbook.
    """

    item: str | None = None
    price: str | None = None
    category: str | None = None
    name: str | None = None
    stock: str | None = None
    parent: str | None = None
    status: str | None = None
    decimal: str | None = None
    currency: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def read(self, path: Path | None) -> Any:
        given = {name: value for name, value in asdict(self).items() if value is not None}
        require(path or not given, f"--{min(given, default='')} is for reading the --in-stock file, and none is given.")
        return pr.read_catalogue(path, **given) if path else None


NO_OPTIONS = CatalogueOptions()


def _note(text: str) -> None:
    print(text, file=sys.stderr)


def _ids(words: list[str], known: Container[str]) -> list[str]:
    """Ids may also be joined by commas."""
    return [part for word in words for part in ([word] if word in known else word.split(",")) if part]


def _name_unknown(ids: Iterable[str], fate: str) -> None:
    if unknown := list(ids):
        _note(f"{fate}: {', '.join(map(repr, unknown[:10]))}")


def _users(words: list[str], model: pr.Ranker) -> Any:
    ids = id_list(_ids(words, model.known.users))
    _name_unknown(ids[rows_of(model.known, ids) < 0], "Not in the model, so given the best sellers")
    return ids


def _items(words: list[str], known: Container[str], fate_of_unknown: str) -> list[str]:
    ids = _ids(words, known)
    _name_unknown((each for each in ids if each not in known), fate_of_unknown)
    return ids


def _excluded(words: list[str], known: Container[str], out: Path | None) -> list[str]:
    """The ids to exclude. A word that is no id may name a file of them."""
    ids = []
    for word in words:
        if word in known or not os.path.isfile(word):  # noqa: PTH113 (pathlib fails on a long word)
            ids.append(word)
            continue
        if out:
            require_new_output(out, word)
        ids += pr.read_catalogue(word, price="", stock="", status="", category="")["item"].tolist()
    return _items(ids, known, "Neither an item nor a file, so there is nothing to exclude")


def _describe_offer(model: pr.Ranker, products: Products, in_stock: Path | None) -> None:
    """Say what is not offered, so that a catalogue whose ids only half match does not pass unseen."""
    if in_stock:
        scored, unsold = products.is_available[: products.scored], products.is_available[products.scored :]
        _note(
            f"{in_stock.name} offers {scored.sum():,} of the model's {len(scored):,} items, "
            f"and {unsold.sum():,} without sales."
        )
        if unsold.any() and not model.scores_new_products:
            _note(f"{type(model).__name__} cannot score those {unsold.sum():,}, and lists them last. PriceBlend can.")
    elif len(ids := model.known.items[seems_discontinued(model.known)]):
        _note(
            f"Unsold for over a year, so not offered unless --in-stock lists them: {len(ids):,} of "
            f"{products.scored:,} items, such as {', '.join(map(repr, ids[:3]))}."
        )


def recommend(
    model: Path,
    /,
    *,
    users: Words = None,
    basket: Words = None,
    cheaper_than: str | None = None,
    dearer_than: str | None = None,
    k: Annotated[int, Parameter(name="-k")] = 10,
    out: Path | None = None,
    include_bought: Annotated[bool | None, Parameter(negative="--not-bought")] = None,
    in_stock: Path | None = None,
    exclude: Words = None,
    categories: Words = None,
    min_price: float = 0.0,
    max_price: float = math.inf,
    reading: CatalogueOptions = NO_OPTIONS,
) -> None:
    """Recommend items from a saved model: for customers, for a basket, or in place of a product.

    Args:
        model: A file written by fit.
        users: The customers' ids. By default, every customer.
        basket: List what goes with these items, or with one.
        cheaper_than: List cheaper alternatives to this item.
        dearer_than: List dearer alternatives to this item.
        k: How many items on each list.
        out: A .csv, .jsonl or .parquet file. By default, CSV is printed.
        include_bought: Whether to offer what a customer already bought. By default, only if fitted with repeats.
        in_stock: Today's catalogue: the items on offer, perhaps with their stock, price, category, name and parent.
        exclude: Items never to offer: ids, or files of ids.
        categories: Recommend only from these.
        min_price: Recommend nothing cheaper.
        max_price: Recommend nothing dearer.
    """
    asked = [each for each in (users, basket, cheaper_than, dearer_than) if each is not None]
    require(len(asked) <= 1, "Give only one of --users, --basket, --cheaper-than and --dearer-than.")
    if out:
        require_new_output(out, model, in_stock)
    loaded = pr.load_model(model)
    require(hasattr(loaded, "recommend"), f"{model.name} predicts ratings. Use its predict method from Python.")
    catalogue = reading.read(in_stock)
    products = loaded.known_products.today(catalogue)
    _describe_offer(loaded, products, in_stock)
    item_ids = products.ids.append(products.parents).unique()
    filters = {"items": catalogue, "categories": categories, "min_price": min_price, "max_price": max_price}
    if exclude:
        filters["exclude"] = _excluded(exclude, item_ids, out)
    if include_bought is not None:
        filters["include_bought"] = include_bought

    if basket:
        basket = _items(basket, item_ids, "Not in the model, so skipped")
        table = loaded.recommend_for_basket(basket, k, **filters)
    elif cheaper_than is not None:
        table = loaded.alternatives(cheaper_than, "cheaper", k, **filters)
    elif dearer_than is not None:
        table = loaded.alternatives(dearer_than, "dearer", k, **filters)
    else:
        table = loaded.recommend(_users(users, loaded) if users else None, k, **filters)

    if table.empty:
        _note("No item passes the filters.")
    if out:
        write_table(table, out)
        print(f"Wrote {len(table):,} recommendations to {out}.")
    else:
        sys.stdout.write(csv_text(table, index=False))
