"""Naming the outputs of many recordings, so that no two share a file."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from aamtrack.batch import receipts
from aamtrack.batch.job import Job, Settings
from aamtrack.claims import FOLDER
from aamtrack.errors import AamtrackError
from aamtrack.sources.recordings import Recording
from aamtrack.sources.suffixes import OVERLAY_SUFFIX


def plan_jobs(recordings: Sequence[Recording], settings: Settings, folder: Path, overlay: bool) -> list[Job]:
    """Jobs that write FOLDER/NAME.csv. NAME is the stem, unless another input has it, now or in an earlier run."""
    earlier = {path.stem: receipts.read(path) for path in sorted((folder / FOLDER).glob("*.json"))}
    names = _earlier_names(recordings, earlier)
    taken = set(map(_folded, [*names.values(), *(name for name in earlier if (folder / f"{name}.csv").exists())]))
    unnamed = [recording for recording in recordings if recording not in names]
    wanted = Counter(name for recording in unnamed for name in set(map(_folded, _plain_names(recording))))
    for recording in unnamed:
        name = next(n for n in _names(recording) if _folded(n) not in taken and wanted[_folded(n)] <= 1)
        names[recording] = name
        taken.add(_folded(name))
    return [_job(recording, settings, folder, names[recording], overlay) for recording in recordings]


def plan_lone_job(recording: Recording, settings: Settings, overlay: bool, overwrite: bool) -> Job:
    """The job that writes STEM.csv in the current folder.

    If another input has that name it is refused, not renamed, since a script would go on to read the wrong file.
    """
    job = _job(recording, settings, Path(), recording.stem, overlay)
    assert job.csv and job.receipt
    earlier = receipts.read(job.receipt)
    if earlier and not overwrite and job.csv.exists() and not _earlier_names([recording], {recording.stem: earlier}):
        source = earlier.get("source")
        raise AamtrackError(f"{job.csv}: it holds the tracks of {source}; use --csv, --out-dir or --overwrite")
    return job


def _job(recording: Recording, settings: Settings, folder: Path, name: str, overlay: bool) -> Job:
    video = folder / f"{name}{OVERLAY_SUFFIX}" if overlay else None
    return Job(recording, settings, folder / f"{name}.csv", video, receipt=folder / FOLDER / f"{name}.json")


def _earlier_names(recordings: Sequence[Recording], earlier: dict[str, dict[str, object]]) -> dict[Recording, str]:
    """An input keeps the name that it had, even if its folder has since been moved."""
    by_source = {str(receipt.get("source")): name for name, receipt in earlier.items()}
    moved = {str(earlier[name].get("input")): name for source, name in by_source.items() if not os.path.exists(source)}
    names = {r: by_source[source] for r in recordings if (source := receipts.source_of(r)) in by_source}
    for recording in recordings:
        if moved and recording not in names and (name := moved.pop(receipts.fingerprint(recording), None)):
            names[recording] = name
    return names


def _plain_names(recording: Recording) -> list[str]:
    """talk, talk.mp4, monday_talk, monday_talk.mp4, and so on up the folders."""
    path = Path(receipts.source_of(recording))
    folders = path.parent.parts[1:]
    prefixes = ["_".join([*folders[len(folders) - depth :], ""]) for depth in range(min(len(folders), 3) + 1)]
    return [prefix + name for prefix in prefixes for name in (recording.stem, path.name)]


def _names(recording: Recording) -> Iterator[str]:
    yield from _plain_names(recording)
    yield from (f"{recording.stem}_{number}" for number in count(1))


def _folded(name: str) -> str:
    """Some file systems ignore letter case and how accents are encoded."""
    return unicodedata.normalize("NFC", name).casefold()
