"""While a kernel is compiled: say so, and do not lose an interrupt."""

import signal
import threading
from contextlib import ExitStack
from typing import Any

from numba.core import event

from pricerec_core.progress import working_on


class _Compilation(event.Listener):
    """numba compiles under one lock, so these calls never overlap. They nest, as one kernel calls another."""

    def __init__(self) -> None:
        self.depth, self.is_interrupted, self.undo = 0, False, ExitStack()

    def on_start(self, started: Any) -> None:
        if not self.depth and not started.data["dispatcher"].py_func.__module__.startswith("pricerec_core."):
            return
        self.depth += 1
        if self.depth > 1:
            return
        self.undo.enter_context(working_on("Compiling for this processor, which is done only once"))
        # An exception is swallowed in LLVM's callbacks, so it must wait for the next of numba's passes.
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, lambda *_: setattr(self, "is_interrupted", True))
            self.undo.callback(signal.signal, signal.SIGINT, signal.default_int_handler)

    def on_end(self, _: Any) -> None:
        if self.depth:
            self.depth -= 1
            if not self.depth:
                self.undo.close()
                self.raise_if_interrupted()

    def raise_if_interrupted(self) -> None:
        if self.is_interrupted:
            self.is_interrupted = False
            raise KeyboardInterrupt


class _Pass(event.Listener):
    def __init__(self, compilation: _Compilation) -> None:
        self.compilation = compilation

    def on_start(self, _: Any) -> None:
        self.compilation.raise_if_interrupted()

    def on_end(self, _: Any) -> None:
        pass


def watch_compilation() -> None:
    compilation = _Compilation()
    event.register("numba:compile", compilation)
    event.register("numba:run_pass", _Pass(compilation))
