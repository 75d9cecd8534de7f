"""What is particular to each shop platform's exports. Everything else in the reader holds for any file."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Platform:
    """One kind of export.

    Attributes:
        name: What the report calls it. Empty for a file of no known platform.
        signatures: Its header has all the columns of one of these. No other file should.
        columns: For a role, the names that its column may have, the best first. An empty list says that the
            export has none, whatever a column is called. Other roles are found by their usual names.
        price_is: Whether the declared price is a "unit" price or the line's "total".
        dates: The order of day and month, where the dates do not show it.
        not_sales: Status words that here mean that there was no sale, but elsewhere may not.
        guests: Customer ids that stand for anybody without an account.
        joins_on_sku: Its product export names items by SKU, so SKUs are kept however few lines have one.
    """

    name: str = ""
    signatures: Sequence[tuple[str, ...]] = ()
    columns: Mapping[str, list[str]] = field(default_factory=dict)
    price_is: str | None = None
    dates: str | None = None
    not_sales: tuple[str, ...] = ()
    guests: tuple[str, ...] = ()
    joins_on_sku: bool = False


ORDER_EXPORTS = (
    Platform(
        "Shopify's order export",
        signatures=[("Lineitem price", "Lineitem quantity")],
        columns={
            "order": ["Name"],
            "time": ["Created at"],
            "item": ["Lineitem sku"],
            "price": ["Lineitem price"],
            "discount": ["Lineitem discount"],
            "order_discount": ["Discount Amount"],
            "order_subtotal": ["Subtotal"],
        },
        price_is="unit",
        joins_on_sku=True,
    ),
    Platform(
        "WooCommerce's order export",  # as the plugin Advanced Order Export writes it
        signatures=[("Item Cost", "Quantity (- Refund)"), ("Item Cost", "Email (Billing)")],
        columns={
            "order": ["Order Number"],
            "user": ["Customer User ID", "Customer ID", "Email (Billing)"],
            "email": ["Email (Billing)"],
            "time": ["Order Date"],
            "item": ["SKU", "Product Id", "Item Name"],
            "name": ["Item Name", "Product Name", "Name"],
            "other_item": ["Item Name", "Product Name", "Name"],
            "quantity": ["Quantity (- Refund)"],
            "price": ["Item Cost"],
            "list_price": ["Item Cost Before Discount"],
            "discount": [],  # the item's cost is net of it already
        },
        price_is="unit",
        guests=("0",),
        joins_on_sku=True,
    ),
    Platform(
        "Magento's order items",
        signatures=[("qty_ordered", "product_type", "created_at"), ("qty_ordered", "parent_item_id")],
        columns={
            "order": ["order_id", "increment_id"],
            "time": ["created_at"],
            "item": ["sku"],
            "name": ["name"],
            "category": ["category", "categories", "category_name"],
            "product_kind": ["product_type"],  # such as "simple", and so not a category
            "part_of": ["parent_item_id"],
            "price": ["price"],
            "list_price": ["original_price"],
            "discount": ["discount_amount"],
            "refunded_units": ["qty_refunded"],
            "cancelled_units": ["qty_canceled"],
            "currency": ["order_currency_code"],
        },
        price_is="unit",
        not_sales=("closed",),  # refunded by a credit memo
        guests=("0", "NULL"),
    ),
    Platform(
        "Square's item details",
        signatures=[("Price Point Name", "Net Sales")],
        columns={
            "order": ["Transaction ID"],
            "time": ["Date"],
            "time_of_day": ["Time"],
            "item": ["SKU"],
            "name": ["Item"],
            "price": ["Net Sales"],
            "list_total": ["Product Sales", "Gross Sales"],
            "quantity": ["Qty"],
            "discount": [],  # net sales are net of it already
        },
        price_is="total",
    ),
    Platform(
        "Etsy's sold order items",
        signatures=[("Sale Date", "Listing ID")],
        columns={
            "order": ["Order ID"],
            "item": ["SKU"],
            "other_item": ["Listing ID"],
            "parent": ["Listing ID"],
            "price": ["Price"],
            "order_discount": ["Discount Amount"],
        },
        price_is="unit",
        dates="month-first",
    ),
    Platform(
        "Amazon's order report",
        signatures=[("item-price", "purchase-date", "buyer-email"), ("item-price", "amazon-order-id")],
        columns={
            "order": ["amazon-order-id", "order-id"],
            "user": ["buyer-email"],
            "time": ["purchase-date"],
            "item": ["sku"],
            "quantity": ["quantity-purchased", "quantity", "quantity-shipped"],
            "price": ["item-price"],
            "discount": ["item-promotion-discount"],
        },
        price_is="total",
    ),
)

PRODUCT_EXPORTS = (
    Platform(
        "Shopify's product export",
        signatures=[("Handle", "Variant SKU"), ("URL handle", "SKU")],
        columns={
            "item": ["Variant SKU", "SKU"],
            "parent": ["Handle", "URL handle"],
            "name": ["Title"],
            "option_1": ["Option1 Value"],
            "option_2": ["Option2 Value"],
            "option_3": ["Option3 Value"],
            "category": ["Type", "Custom Product Type"],
            "other_category": ["Product Category"],
            "price": ["Variant Price", "Price"],
            "stock": ["Variant Inventory Qty", "Inventory quantity"],
            "tracker": ["Variant Inventory Tracker", "Inventory tracker"],
            "backorders": ["Variant Inventory Policy", "Continue selling when out of stock"],
            "published": ["Published", "Published on online store"],
        },
        joins_on_sku=True,
    ),
    Platform(
        "WooCommerce's product export",
        signatures=[("In stock?", "Regular price"), ("In stock?", "Stock", "Parent")],
        columns={
            "item": ["SKU"],
            "row_id": ["ID"],
            "product_kind": ["Type"],
            "parent_row": ["Parent"],
            "category_list": ["Categories"],
            "price": ["Regular price"],
            "sale_starts": ["Date sale price starts"],
            "sale_ends": ["Date sale price ends"],
            "in_stock": ["In stock?"],
        },
        joins_on_sku=True,
    ),
)


def letters(name: object) -> str:
    """A name without its case, letter width, spacing and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(name)[:200]).casefold())


def recognise(header: Iterable[object], platforms: Iterable[Platform]) -> Platform:
    """The first platform that has a signature in the header, or one that declares nothing."""
    present = set(map(letters, header))
    for platform in platforms:
        if any(present.issuperset(map(letters, signature)) for signature in platform.signatures):
            return platform
    return Platform()
