"""Running jobs in worker processes.

The standard pools will not do: when one worker dies, as a decoder may on a bad file, they fail or hang on all jobs.
"""

import multiprocessing
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait

from aamtrack.batch.interrupts import deferred_interrupts
from aamtrack.batch.job import Job, Outcome
from aamtrack.batch.run import run_job_among_others

_REPORT_SECONDS = 0.2
# A forked worker starts with the model and the kernels loaded. Only Linux forks safely.
_FORKS = sys.platform == "linux"


def run_in_processes(
    jobs: Sequence[Job], processes: int, on_progress: Callable[[Job, float], None]
) -> Iterator[tuple[Job, Outcome]]:
    """Yield each job as it ends. `on_progress` gets the share of a job that is done.

    After Ctrl-C the running jobs close their outputs and are yielded, and then KeyboardInterrupt is raised.
    """
    waiting = list(reversed(jobs))
    busy: dict[object, _Worker] = {}
    with deferred_interrupts() as check_interrupt:
        try:
            while waiting or busy:
                while waiting and len(busy) < processes:
                    worker = _Worker([other.pipe for other in busy.values()])
                    busy[worker.pipe] = worker
                    worker.give(waiting.pop())
                for pipe in wait([worker.pipe for worker in busy.values()], _REPORT_SECONDS):
                    worker = busy[pipe]
                    news = worker.receive()
                    if not isinstance(news, Outcome):
                        on_progress(worker.job, news)
                        continue
                    yield worker.job, news
                    if waiting and worker.is_usable:
                        worker.give(waiting.pop())
                    else:
                        busy.pop(pipe).dismiss()
                try:
                    check_interrupt()
                except KeyboardInterrupt:
                    waiting.clear()
                    for worker in busy.values():
                        worker.interrupt()
        finally:
            for worker in busy.values():
                worker.process.kill()
                worker.dismiss()


class _Worker:
    job: Job

    def __init__(self, other_pipes: list[Connection]) -> None:
        context = multiprocessing.get_context("fork") if _FORKS else multiprocessing.get_context("spawn")
        self.pipe, its_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(its_end, [self.pipe, *other_pipes] if _FORKS else []))
        self.process.start()
        its_end.close()
        self.is_usable = True
        self._interrupted = False

    def give(self, job: Job) -> None:
        self.job = job
        with suppress(OSError):  # `receive` will report its death
            self.pipe.send(job)

    def receive(self) -> Outcome | float:
        try:
            news: Outcome | float = self.pipe.recv()
        except (EOFError, OSError):
            self.process.join()
            self.is_usable = False
            if self._interrupted:
                return Outcome(interrupted=True)
            code = self.process.exitcode or 0
            cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
            return Outcome(error=f"{self.job.recording.path}: the process that tracked it died ({cause})")
        return news

    def interrupt(self) -> None:
        if sys.platform != "win32":  # on Windows this would kill it; there it hears Ctrl-C itself
            self.process.terminate()
        self._interrupted = True

    def dismiss(self) -> None:
        self.pipe.close()
        self.process.join()


def _serve(pipe: Connection, inherited: list[Connection]) -> None:
    """A worker's life. It ends when its pipe closes, so it never outlives a parent that was killed."""
    for other in inherited:
        other.close()
    if sys.platform != "win32":
        for number in signal.SIGINT, signal.SIGHUP:  # the parent passes them on, as SIGTERM
            signal.signal(number, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.default_int_handler)

    @contextmanager
    def watch(total: int | None) -> Iterator[Callable[[], None]]:
        done, due = 0, 0.0

        def advance() -> None:
            nonlocal done, due
            done += 1
            if (now := time.monotonic()) >= due:
                due = now + _REPORT_SECONDS
                pipe.send(min(done / total, 1.0) if total else 0.0)

        yield advance

    with suppress(EOFError, OSError, KeyboardInterrupt):
        while True:
            pipe.send(run_job_among_others(pipe.recv(), watch))
