"""From a shop's own files to Purchases and Ratings."""
