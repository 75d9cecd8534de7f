"""Purchases and ratings: how they are filtered, split, priced and simulated."""
