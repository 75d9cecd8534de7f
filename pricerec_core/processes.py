"""Independent jobs, side by side in processes of their own."""

import os
from collections.abc import Callable, Iterator, Sequence

from joblib import Parallel, cpu_count, delayed, parallel_config

# Each holds its own copy of torch and of the data.
_MOST_PROCESSES = 8


def usable_cores() -> int:
    """Those of this machine, or as many as OMP_NUM_THREADS allows."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    return min(cpu_count(), int(allowed)) if allowed.isdigit() and int(allowed) else cpu_count()


def _quietly[Result](place: int, job: Callable[[], Result]) -> tuple[int, Result]:
    os.environ["PRICEREC_PROGRESS"] = "off"  # the caller shows how many have finished
    return place, job()


def in_processes[Result](jobs: Sequence[Callable[[], Result]]) -> Iterator[tuple[int, Result]]:
    """Each job's place and result, as it finishes. The cores are shared out, and an error or interrupt ends all."""
    count = min(len(jobs), usable_cores(), _MOST_PROCESSES)
    if count <= 1:
        return ((place, job()) for place, job in enumerate(jobs))
    with parallel_config("loky", inner_max_num_threads=usable_cores() // count):
        pool = Parallel(count, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        return pool(delayed(_quietly)(place, job) for place, job in enumerate(jobs))
