"""The `pricerec` command. cyclopts reads each command's options and help from its signature and docstring."""

import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from pricerec_core.commands.audit import audit
from pricerec_core.commands.fit import fit
from pricerec_core.commands.inspect import inspect
from pricerec_core.commands.recommend import recommend
from pricerec_core.commands.reproduce import reproduce
from pricerec_core.errors import InputError

app = App(
    name="pricerec",
    help="Price-aware recommendation.",
    # No --no-NAME twin for each flag, and an id that looks like JSON stays text.
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
    result_action="return_value",
)
for command in (inspect, fit, recommend, audit, reproduce):
    app.command(command)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command. A mistake ends it with one line, and no traceback.

    Args:
        arguments: The words after `pricerec`. By default, those of this process.
    """
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    reader_log = logging.getLogger("pricerec.reading")
    reader_log.disabled = True  # the commands print the reader's whole report
    atexit.register(gc.freeze)  # spares a last sweep of every imported object, a sixth of a short command's time
    # Left to itself SIGTERM ends Python on the spot, with a kernel still running and unfinished files on disk.
    earlier_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(arguments, print_error=False, exit_on_error=False)
    except CycloptsError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)  # the usual status for a command line that cannot be parsed
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: this machine has too little memory for the job. Use a shorter period, or another model.")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        reader_log.disabled = False
        signal.signal(signal.SIGTERM, earlier_handler)
