"""A shop's tools: the reader of its exports, PriceBlend and the audit. The rest of the core knows nothing of them."""
