"""How `inspect`, `fit` and `audit` are told to read an export."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cyclopts import Parameter


@Parameter(name="*", group="Reading the file")
@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """The keywords of `read_purchases` and `read_ratings`. None leaves the choice to the reader.

    Args:
        user: The customer column.
        item: The product column.
        time: The date column.
        price: The price column.
        category: The category column, or '' for none.
        quantity: The quantity column, or '' for none.
        status: The one column that says whether a line is a sale, or '' for none.
        currency_column: The currency column, or '' for none.
        order: The order number column, or '' for none.
        email: The column of email addresses that tell guests apart, or '' for none.
        name: The product name column, or '' for none.
        discount: The discount column, or '' for none.
        rating: The rating column, in a file of reviews.
        expenditure: The expenditure column, in a file of reviews, or '' for none.
        items: A catalogue, with each item's category, price, name or stock.
        orders: A table with a line for each order, with its customer, date and status.
        keep: Keep only the lines that have this value, as COLUMN=VALUE. Repeat the option for several.
        guests: A customer id that stands for anybody, or '' for none. Repeat the option for several.
        not_fees: The id of a product that looks like a fee. Repeat the option for several.
        price_is: What the price column holds: unit or total.
        discount_is: What the discount column holds: line, unit, order, percent or fraction.
        dates: day-first, month-first, a format such as %d.%m.%Y, or a unit: s, ms, D.
        decimal: The decimal mark: a point or a comma.
        currency: Keep only the lines in this currency.
        encoding: The text's encoding, if it is not UTF-8.
        sheet: The sheet of a workbook.
    """

    user: str | None = None
    item: str | None = None
    time: str | None = None
    price: str | None = None
    category: str | None = None
    quantity: str | None = None
    status: str | None = None
    currency_column: str | None = None
    order: str | None = None
    email: str | None = None
    name: str | None = None
    discount: str | None = None
    rating: str | None = None
    expenditure: str | None = None
    items: str | None = None
    orders: str | None = None
    keep: list[str] | None = None
    guests: list[str] | None = None
    not_fees: list[str] | None = None
    price_is: str | None = None
    discount_is: str | None = None
    dates: str | None = None
    decimal: str | None = None
    currency: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def keywords(self) -> dict[str, Any]:
        """The options that were given, as keywords for a reader."""
        return {name: value for name, value in asdict(self).items() if value is not None}


NO_OPTIONS = ReadingOptions()


def source_of(files: list[Path]) -> Path | list[Path]:
    """What a reader takes: one file as a path, and several as a list."""
    return files[0] if len(files) == 1 else files
