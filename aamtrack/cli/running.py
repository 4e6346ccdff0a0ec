"""Running tracking jobs for a command, and telling the user how they went."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import typer

from aamtrack.batch.interrupts import INTERRUPTED
from aamtrack.batch.job import Job, Outcome
from aamtrack.batch.receipts import unfinished
from aamtrack.batch.run import claim_outputs, run_job, run_job_among_others
from aamtrack.claims import BusyError
from aamtrack.cli.progress import counted, progress
from aamtrack.cli.startup import compile_kernels
from aamtrack.cores import default_workers, usable_cores
from aamtrack.errors import AamtrackError
from aamtrack.files import STDOUT
from aamtrack.model.storage import as_model
from aamtrack.sources.suffixes import STDIN
from aamtrack.tracking.tracker import Tracker

_log = logging.getLogger("aamtrack")


def run_one(job: Job) -> None:
    outcome = run_job(job, partial(progress, job.recording.path.name), partial(_compile_for, job))
    _report(job, outcome)
    if outcome.error or outcome.interrupted:
        raise typer.Exit(INTERRUPTED if outcome.interrupted else 1)


def run_many(jobs: Sequence[Job], processes: int | None, scheduler: str | None, resume: bool) -> None:
    todo = unfinished(jobs) if resume else list(jobs)
    sizes = {job.recording: job.recording.size for job in todo}
    todo.sort(key=lambda job: -sizes[job.recording])  # largest first, so that no worker ends long after the others
    done, failed, interrupted = 0, list[str](), False
    shares = dict.fromkeys(sizes, 0.0)
    with progress(counted(len(todo), "video"), round(sum(sizes.values()) / 1e6), "MB") as advance:

        def on_progress(job: Job, share: float) -> None:
            advance((share - shares[job.recording]) * sizes[job.recording] / 1e6)
            shares[job.recording] = share

        try:
            for job, outcome in _outcomes(todo, processes, scheduler, on_progress):
                _report(job, outcome)
                if outcome.error or outcome.interrupted:
                    failed += [str(job.recording.path)] * bool(outcome.error)
                else:
                    done += 1
                on_progress(job, 1.0)
        except KeyboardInterrupt:
            interrupted = True
    counts = {"skipped as finished": len(jobs) - len(todo), "unfinished": len(todo) - done - len(failed)}
    summary = [f"{done} tracked", *(f"{count} {state}" for state, count in counts.items() if count)]
    summary += [f"{len(failed)} failed: {', '.join(sorted(failed))}"] if failed else []
    _log.info("%s: %s", counted(len(jobs), "video"), ", ".join(summary))
    if done < len(todo):
        raise typer.Exit(INTERRUPTED if interrupted else 1)


def _outcomes(
    jobs: Sequence[Job], processes: int | None, scheduler: str | None, on_progress: Callable[[Job, float], None]
) -> Iterator[tuple[Job, Outcome]]:
    refusals = [(job, _refusal(job)) for job in jobs]
    yield from ((job, Outcome(error=refusal)) for job, refusal in refusals if refusal)
    if not (jobs := [job for job, refusal in refusals if not refusal]):
        return
    _compile_for(jobs[0])
    # A bad model or option fails here, once. Workers then find the kernels compiled.
    Tracker(**jobs[0].settings.tracker).close()
    if scheduler:
        from aamtrack.batch.cluster import run_on_cluster

        yield from run_on_cluster([replace(job, threads=1) for job in jobs], scheduler)
    else:
        from aamtrack.batch.pool import Death, run_in_processes

        processes = min(processes or default_workers(), len(jobs))
        threads = max(usable_cores() // processes, 1)
        jobs = [replace(job, threads=threads) for job in jobs]
        for job, outcome in run_in_processes(run_job_among_others, jobs, processes, on_progress):
            if isinstance(outcome, Death):
                error = outcome.cause and f"{job.recording.path}: the process that tracked it died ({outcome.cause})"
                outcome = Outcome(error=error, interrupted=not error)
            yield job, outcome


def _compile_for(job: Job) -> None:
    compile_kernels(job.settings.tracker.get("model"), "track", bool(job.video))


def _refusal(job: Job) -> str | None:
    """An output that may not be replaced costs its own video. One that another run is writing ends this run."""
    try:
        with claim_outputs(job):
            return None
    except BusyError:
        raise
    except AamtrackError as error:
        return str(error)


def _report(job: Job, outcome: Outcome) -> None:
    source = "standard input" if job.recording.path == STDIN else job.recording.path
    frames = counted(outcome.frames, "frame")
    outputs = " and ".join("standard output" if path == STDOUT else str(path) for path in outcome.kept_in)
    kept = f"; {frames} kept in {outputs}" if outcome.frames and outputs else ""
    if outcome.error:
        _log.error("%s%s", outcome.error, kept)
    elif outcome.interrupted:
        _log.info("%s: interrupted%s", source, kept)
    else:
        what = "a face" if as_model(job.settings.tracker.get("model")).is_face else "an object"
        faces = f"{outcome.frames_with_face} with {what}, {counted(outcome.ids, 'id')}"
        crops = f", and crops in {job.crops.parent}" if job.crops and outcome.ids else ""
        _log.info("%s: %s (%s) in %.1f s; wrote %s%s", source, frames, faces, outcome.seconds, outputs, crops)
