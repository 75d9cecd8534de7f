"""Scripts for the upkeep of the project's own pages."""
