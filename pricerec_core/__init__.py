"""Price-aware recommendation: the models, metrics and experiments behind the notebooks."""

import os

import lazy_loader

from pricerec_core import loaded_code  # noqa: F401 (it must see the files before any other module loads)

# By default OpenMP threads spin for milliseconds at each barrier. Beside any other busy process that
# makes training several times slower, while a short spin costs an idle machine next to nothing.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "5000")

# __init__.pyi lists the names. Each loads on first use, so that the command line starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
