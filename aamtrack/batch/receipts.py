"""A note beside the outputs that says which input they came from, and whether they are complete.

It is written without `outputs` before a job touches them, and with them only after they are closed. So a job that is
killed at any moment leaves no receipt that calls it finished.
"""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from aamtrack.batch.job import Job
from aamtrack.bundle import DEFAULT_MODEL
from aamtrack.claims import Claim, size_and_time
from aamtrack.files import naming_errors, replacing
from aamtrack.outputs.crops import crop_files, crop_files_of
from aamtrack.sources.recordings import Recording
from aamtrack.version import VERSION


def read(path: Path) -> dict[str, Any]:
    """A missing or unreadable receipt is an empty one, which proves nothing."""
    with suppress(OSError, ValueError):
        if isinstance(receipt := json.loads(path.read_bytes()), dict):
            return receipt
    return {}


def source_of(recording: Recording) -> str:
    return os.path.abspath(recording.path)


def fingerprint(recording: Recording) -> str:
    """Changes when the recording does, but not when its folder is moved."""
    return _state(recording.files)


def begin(job: Job) -> dict[str, Any]:
    if not job.receipt:
        return {}
    receipt = {"source": source_of(job.recording), "input": fingerprint(job.recording), "settings": _settings(job)}
    with naming_errors(job.receipt.parent, "write it"):
        job.receipt.parent.mkdir(exist_ok=True)
    _write(job.receipt, receipt)
    return receipt


def finish(job: Job, receipt: dict[str, Any]) -> None:
    if job.receipt:
        crops = _state(crop_files(job.crops)) if job.crops else None
        _write(job.receipt, receipt | {"outputs": _outputs(job), "crops": crops})


def unfinished(jobs: Sequence[Job]) -> list[Job]:
    crops = crop_files_of(job.crops for job in jobs if job.crops)
    return [job for job in jobs if not _is_finished(job, crops)]


def _is_finished(job: Job, crops: Mapping[Path, list[Path]]) -> bool:
    """Whether the same input, with the same settings, gave outputs that are still there and unchanged."""
    receipt = read(job.receipt) if job.receipt else {}
    return (
        isinstance(recorded := receipt.get("outputs"), dict)
        and all(name in recorded and recorded[name] == state and state for name, state in _outputs(job).items())
        and (not job.crops or receipt.get("crops") == _state(crops[job.crops]))
        and receipt.get("input") == fingerprint(job.recording)
        and receipt.get("settings") == _settings(job)
    )


def vouch(job: Job) -> None:
    """Stamp the outputs that the receipt shows to be unchanged. Version 0.3 left receipts, but no stamps."""
    recorded = read(job.receipt).get("outputs") if job.receipt else None
    for output in job.outputs:
        if isinstance(recorded, dict) and recorded.get(output.name, False) == size_and_time(output) is not None:
            with suppress(OSError), closing(Claim(output.resolve())) as claim:
                if not claim.is_stamped:
                    claim.adopt()


def _write(path: Path, receipt: dict[str, Any]) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(receipt, indent=1))


def _outputs(job: Job) -> dict[str, list[int] | None]:
    return {output.name: size_and_time(output) for output in job.outputs}


def _state(files: Sequence[Path]) -> str:
    return _digest([(file.name, size_and_time(file)) for file in files])


def _settings(job: Job) -> str:
    settings = asdict(job.settings)
    model = Path(settings["tracker"].get("model") or DEFAULT_MODEL)
    settings["tracker"]["model"] = _model_digest(model, str(size_and_time(model)))
    return _digest([VERSION, settings])


@cache
def _model_digest(path: Path, version: str) -> str:
    """By content, because each machine of a cluster has its own copy."""
    with naming_errors(path, "read it"), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=np.ndarray.tolist).encode()).hexdigest()
