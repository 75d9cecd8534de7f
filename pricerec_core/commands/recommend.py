"""`pricerec recommend`."""

import sys
from pathlib import Path
from typing import Any

from pricerec_core.commands.arguments import require_new_output
from pricerec_core.errors import require
from pricerec_core.export import csv_text, write_table
from pricerec_core.models.model_file import load_model


def _stock(path: Path, column: str | None) -> Any:
    from pricerec_core.shop.reading.columns import find_column
    from pricerec_core.shop.reading.tables import open_table
    from pricerec_core.shop.reading.values import labels

    table = open_table(path, [column])
    position = find_column(table.columns, "item", column, required=True) or 0
    return labels(table.read([position])[position].rename(table.columns[position])).dropna().unique()


def recommend(
    model: Path,
    users: list[str] | None,
    k: int,
    out: Path | None,
    in_stock: Path | None,
    item: str | None,
    **filters: Any,
) -> None:
    if out:
        require_new_output(out, model, in_stock)
    loaded = load_model(model)
    require(hasattr(loaded, "recommend"), f"{model.name} predicts ratings. Use its predict method from Python.")
    known = loaded.learned["users"]
    if users:
        users = [part for user in users for part in ([user] if user in known else user.split(",")) if part]
        if strangers := [user for user in users if user not in known]:
            print(
                f"Not in the model, so given the best sellers: {', '.join(map(repr, strangers[:10]))}", file=sys.stderr
            )
    table = loaded.recommend(users, k, items=_stock(in_stock, item) if in_stock else None, **filters)
    if table.empty:
        print("No item passes the filters.", file=sys.stderr)
    if out:
        write_table(table, out)
        print(f"Wrote {len(table):,} recommendations to {out}.")
    else:
        sys.stdout.write(csv_text(table, index=False))
