"""How much of the machine this process may use."""

import os


def usable_cores() -> int:
    """The cores that this process may run on, which a batch scheduler or `taskset` may have limited."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_workers() -> int:
    """One a core, but no more than a laptop's memory holds."""
    return min(usable_cores(), 8)
