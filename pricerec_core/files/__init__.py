"""From files to Purchases and Ratings: a shop's exports, publishers' formats and the named data sets."""
