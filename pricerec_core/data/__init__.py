"""Purchases and ratings: the named data sets, and how data is filtered, split, priced and simulated."""
