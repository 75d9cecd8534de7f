"""How models learn: negative sampling, the numba and torch trainers, and alternating least squares."""
