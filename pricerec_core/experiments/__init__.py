"""Cached runs, tuning, statistics, and the study that ties them to a notebook."""
