"""How models learn: negative sampling, the numba trainer and the torch trainer."""
