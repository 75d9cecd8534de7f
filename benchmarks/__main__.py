"""Prints the table of docs/performance.md."""

import os
import platform
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.groups import GROUPS

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - GROUPS.keys():
        sys.exit(f"No such group: {', '.join(unknown)}. The groups are: {', '.join(GROUPS)}.")
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | Ours | Beside | Speed-up | Target |\n|---|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or GROUPS:
            for row in GROUPS[name](Path(scratch)):
                print("| " + " | ".join(row) + " |", flush=True)
