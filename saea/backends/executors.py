"""The differences between a concurrent.futures.Executor and a Dask client."""

import os
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Future
from typing import Any

from saea.errors import InputError, SaeaError
from saea.simulators.outcome import Outcome

_CONNECTING = 20  # seconds to wait for a scheduler to answer


def connect(address: str) -> Any:
    """A Dask client of the scheduler at this address, or in this scheduler file."""
    try:
        from distributed import Client
    except ImportError:
        raise SaeaError('A scheduler needs Dask: pip install "saea[dask]".') from None
    where = {"scheduler_file" if os.path.isfile(address) else "address": address}  # noqa: PTH113
    try:
        return Client(**where, timeout=_CONNECTING, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SaeaError(
            f"No Dask scheduler answers at {address} ({error}). "
            "Give the address that `dask scheduler` prints, such as tcp://node1:8786."
        ) from None


def _is_dask(executor: Any) -> bool:
    return hasattr(executor, "nthreads") and hasattr(executor, "scheduler_info")


def check(executor: Any) -> None:
    if isinstance(executor, type) or not callable(getattr(executor, "submit", None)):
        raise InputError(
            f"executor must be a concurrent.futures.Executor or a Dask client, not {executor!r}. "
            "For a Dask cluster, pass Client(cluster)."
        )


def size(executor: Any) -> int:
    """How many tasks it runs at once just now; at least 1, which wakes an adaptive cluster."""
    executor = getattr(executor, "_client", executor)  # as client.get_executor() has
    if not _is_dask(executor):
        return getattr(executor, "_max_workers", None) or 1
    try:
        return sum(executor.nthreads().values()) or 1
    except Exception:  # the scheduler is gone, which the next task will report
        return 1


def submit(executor: Any, task: Callable[[Any], Outcome], payload: Any) -> "Future[Outcome]":
    if _is_dask(executor):
        return executor.submit(task, payload, pure=False)  # or equal calls would be merged
    return executor.submit(task, payload)


def explain(executor: Any, error: BaseException) -> Outcome:
    """The outcome of a task that raised, which a simulator's own errors never make it do."""
    told = f"{type(error).__name__}: {error}".splitlines()[0]
    if _is_dask(executor) and executor.status != "running":
        return Outcome("broken", reason=f"the Dask scheduler is gone ({told})")
    if type(error).__name__ == "KilledWorker" or isinstance(error, CancelledError | OSError):
        return Outcome("trouble", reason=f"the worker was lost ({told})")
    if isinstance(error, BrokenExecutor):
        advice = "With workers=N and no executor, a crash fails only its own design."
        return Outcome("broken", {}, f"the executor can run no more tasks ({told})", advice)
    if isinstance(error, SaeaError):
        return Outcome("broken", reason=str(error))
    details = "".join(traceback.format_exception(error))
    return Outcome("broken", {}, f"the workers cannot run the simulator ({told})", details)
