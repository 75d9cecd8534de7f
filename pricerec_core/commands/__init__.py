"""The `pricerec` commands, a function each.

`pricerec --help` imports every command's module, so these load NumPy, pandas and the like only once they run:
through the lazy names of `pricerec_core`, or by a `lazy import`.
"""
