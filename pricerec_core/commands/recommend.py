"""`pricerec recommend`."""

import math
import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import pricerec_core as pr
from pricerec_core.commands.arguments import require_new_output
from pricerec_core.errors import require

# An option that takes one word or more. With none, as from an empty shell variable, it is refused.
Words = Annotated[list[str] | None, Parameter(consume_multiple=1)]


def _stock(path: Path, column: str | None) -> Any:
    from pricerec_core.shop.reading.columns import find_column
    from pricerec_core.shop.reading.tables import open_table
    from pricerec_core.shop.reading.values import labels

    table = open_table(path, [column])
    position = find_column(table.columns, "item", column, required=True) or 0
    return labels(table.read([position])[position].rename(table.columns[position])).dropna().unique()


def recommend(
    model: Path,
    /,
    *,
    users: Words = None,
    k: Annotated[int, Parameter(name="-k")] = 10,
    out: Path | None = None,
    include_bought: bool = False,
    in_stock: Path | None = None,
    item: str | None = None,
    categories: Words = None,
    min_price: float = 0.0,
    max_price: float = math.inf,
) -> None:
    """Recommend items from a saved model.

    Args:
        model: A file written by fit.
        users: The customers' ids. By default, every customer.
        k: How many items for each customer.
        out: A .csv, .jsonl or .parquet file. By default, CSV is printed.
        include_bought: Also recommend what a customer already bought.
        in_stock: A table of the items that may be recommended.
        item: The item column of that table.
        categories: Recommend only from these.
        min_price: Recommend nothing cheaper.
        max_price: Recommend nothing dearer.
    """
    from pricerec_core.export import csv_text, write_table

    if out:
        require_new_output(out, model, in_stock)
    loaded = pr.load_model(model)
    require(hasattr(loaded, "recommend"), f"{model.name} predicts ratings. Use its predict method from Python.")
    known = loaded.learned["users"]
    if users:
        users = [part for user in users for part in ([user] if user in known else user.split(",")) if part]
        if strangers := [user for user in users if user not in known]:
            print(
                f"Not in the model, so given the best sellers: {', '.join(map(repr, strangers[:10]))}", file=sys.stderr
            )
    table = loaded.recommend(
        users,
        k,
        items=_stock(in_stock, item) if in_stock else None,
        include_bought=include_bought,
        categories=categories,
        min_price=min_price,
        max_price=max_price,
    )
    if table.empty:
        print("No item passes the filters.", file=sys.stderr)
    if out:
        write_table(table, out)
        print(f"Wrote {len(table):,} recommendations to {out}.")
    else:
        sys.stdout.write(csv_text(table, index=False))
