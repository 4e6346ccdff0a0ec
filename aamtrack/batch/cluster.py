"""Running jobs on a Dask cluster whose workers see the same files at the same paths."""

import asyncio
import logging
from collections.abc import Iterator, Sequence

from aamtrack.batch.job import Job, Outcome
from aamtrack.batch.run import run_job_among_others
from aamtrack.errors import AamtrackError

_CONNECT_SECONDS = 5


def run_on_cluster(jobs: Sequence[Job], address: str) -> Iterator[tuple[Job, Outcome]]:
    """Yield each job as it ends. The scheduler gives a lost worker's job to another, which starts it afresh."""
    try:
        from distributed import Client, KilledWorker, Security, as_completed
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
    with client:
        if not client.nthreads():
            logging.getLogger("aamtrack").info("Waiting for a worker: start one with `dask worker %s`", address)
        futures = {
            client.submit(run_job_among_others, job.absolute(), pure=False, priority=-order): job
            for order, job in enumerate(jobs)
        }
        for future in as_completed(futures, loop=client.loop):
            job = futures[future]
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = Outcome(error=f"{job.recording.path}: every worker that tried it died")
            except Exception as error:
                if future.cancelled():
                    raise AamtrackError(f"{address}: lost the scheduler; rerun with --resume to go on") from None
                cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
                outcome = Outcome(error=f"{job.recording.path}: the worker could not run it: {cause}")
            yield job, outcome
            future.release()  # or the scheduler would redo a finished job when its worker is lost
