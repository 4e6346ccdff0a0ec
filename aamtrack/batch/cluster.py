"""Running jobs on a Dask cluster whose workers see the same files at the same paths."""

import asyncio
import logging
import queue
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from aamtrack.batch.job import Job, Outcome
from aamtrack.batch.run import run_job_among_others
from aamtrack.errors import AamtrackError

_CONNECT_SECONDS = 5
_POLL_SECONDS = 0.5  # for workers that join


def run_on_cluster(jobs: Sequence[Job], address: str) -> Iterator[tuple[Job, Outcome]]:
    """Yield each job as it ends. The scheduler gives a lost worker's job to another, which starts it afresh.

    It also blames a death on every job that the worker held, begun or not. So it gets no more jobs than there are
    threads, and a job that it gives up is tried once more at the end, alone.
    """
    try:
        from distributed import Client, KilledWorker, Security
        from distributed.comm import connect
    except ImportError:
        raise AamtrackError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    for name in ("distributed", "distributed.client"):  # each failure is reported below, in one line
        logging.getLogger(name).setLevel(logging.CRITICAL)

    async def knock() -> None:
        await (await connect(address, timeout=_CONNECT_SECONDS, **Security().get_connection_args("client"))).close()

    try:
        asyncio.run(knock())  # a Client that fails to connect stalls, and prints a traceback, when it is collected
        client = Client(address, set_as_default=False)
    except (OSError, ValueError):
        raise AamtrackError(f"{address}: no Dask scheduler answers there; start one with `dask scheduler`") from None
    lost = AamtrackError(f"{address}: lost the scheduler; rerun with --resume to go on")
    with client:
        if not client.nthreads():
            logging.getLogger("aamtrack").info("Waiting for a worker: start one with `dask worker %s`", address)
        waiting, suspects, running = deque(jobs), deque[Job](), dict[Any, Job]()
        ended, is_alone = queue.SimpleQueue[Any](), False
        while waiting or suspects or running:
            if not waiting and not running:
                waiting, suspects, is_alone = suspects, waiting, True
            try:
                room = 1 if is_alone else max(sum(client.nthreads().values()), 1)
                while waiting and len(running) < room:
                    future = client.submit(run_job_among_others, waiting[0].absolute(), pure=False)
                    running[future] = waiting.popleft()
                    future.add_done_callback(ended.put)
            except Exception:
                raise lost from None
            try:
                future = ended.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            job, outcome = running.pop(future), None
            try:
                outcome = future.result()
            except KilledWorker:
                if is_alone:
                    outcome = Outcome(error=f"{job.recording.path}: every worker that tried it died")
            except Exception as error:
                if future.cancelled():
                    raise lost from None
                cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
                outcome = Outcome(error=f"{job.recording.path}: the worker could not run it: {cause}")
            future.release()  # or the scheduler would redo a finished job when its worker is lost
            if outcome:
                yield job, outcome
            else:
                suspects.append(job)
