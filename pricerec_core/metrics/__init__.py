"""From a fitted model to its metrics, a row a user."""
