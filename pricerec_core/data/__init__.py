"""Purchases and ratings: where they come from, and how they are filtered and split."""
