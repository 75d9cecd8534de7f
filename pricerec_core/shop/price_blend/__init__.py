"""PriceBlend, our own model: what it learns about a shop, the signals that it weighs, and their weights."""
