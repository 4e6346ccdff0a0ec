"""The two tables of `aamtrack summary`."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from aamtrack.arrays import Floats
from aamtrack.errors import AamtrackError
from aamtrack.files import files_in
from aamtrack.outputs.csv_reader import NotTracksError, Tracks, read_tracks
from aamtrack.summary import behaviour
from aamtrack.summary.series import Series, Span

_log = logging.getLogger("aamtrack")
_LONGEST_FRAME = 2.0  # seconds; longer, and ten times the usual, is a pause in the recording


class Person(NamedTuple):
    """One face in one file. A share or a rate is of the time in which its part could be seen. None is unknown."""

    file: str
    face_id: int
    first_seen: float
    last_seen: float
    seconds_in_view: float
    seconds_eyes_seen: float | None
    seconds_mouth_seen: float | None
    blinks: int | None
    blinks_per_minute: float | None
    smiles: int | None
    share_smiling: float | None
    share_speaking: float | None
    share_looking_at_lens: float | None
    nods: int | None
    shakes: int | None
    head_degrees_per_second: float | None


class Event(NamedTuple):
    file: str
    face_id: int
    event: str  # blink, smile, nod or shake
    start: float
    end: float


class Summary(NamedTuple):
    people: list[Person]
    events: list[Event]
    files: list[Path]  # those that were read


def summarize(tracks: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> Summary:
    """Summarize tracks files, and the tracks files in and under folders. One file is in memory at a time."""
    summary = Summary([], [], [])
    for path, table in _read([tracks] if isinstance(tracks, str | os.PathLike) else tracks):
        summary.files.append(path)
        measures, durations = _measures(table), _durations(table)
        for face, rows in table.rows_by_face().items():
            theirs = {name: values[rows] for name, values in measures.items()}
            person, events = _person(str(path), face, table.timestamp[rows], durations[rows], theirs)
            summary.people.append(person)
            summary.events.extend(events)
        if not table.success.any():
            _log.warning("%s: no face in any frame, so it has no row.", path)
    return summary


def _read(sources: Iterable[str | os.PathLike[str]]) -> Iterator[tuple[Path, Tracks]]:
    seen = set()
    for source in map(Path, sources):
        is_folder, has_tracks = os.path.isdir(source), False
        for path in _tables_in(source) if is_folder else [source]:
            try:
                if (real := os.path.realpath(path)) not in seen:
                    yield path, read_tracks(path, landmarks=False)
                    seen.add(real)
                has_tracks = True
            except NotTracksError:
                if not is_folder:
                    raise
                _log.warning("%s: left out, since it is not a tracks CSV.", path)
        if not has_tracks:
            raise AamtrackError(f"{source}: there is no tracks CSV in this folder")


def _tables_in(folder: Path) -> list[Path]:
    found = files_in(folder, [".csv", ".gz"], deep=True)
    return [path for path in found if path.name.lower().endswith((".csv", ".csv.gz"))]


def _durations(table: Tracks) -> Floats:
    """How long each row's frame is shown. Frames whose rows were deleted keep their share of the time."""
    frames, firsts, frame_of_row = np.unique(table.frame, return_index=True, return_inverse=True)
    steps = np.diff(table.timestamp[firsts]) / np.diff(frames)
    usual = np.median(steps) if len(steps) else 0.0
    return np.append(np.where(steps > max(_LONGEST_FRAME, 10 * usual), usual, steps), usual)[frame_of_row]


def _measures(table: Tracks) -> dict[str, Floats]:
    """Each measure that the file has columns for, from the best of them."""
    has, mean, measures = table.columns.keys(), table.mean, {}
    if has & {"eye_opening_right", "eye_opening_left"}:
        measures["eyes"] = np.column_stack([mean("eye_opening_right"), mean("eye_opening_left")])
    elif "au45_r" in has:
        measures["eyes"] = np.column_stack([1 - mean("au45_r") / 3] * 2)  # OpenFace gives a shut eye about 3
    if has & {"mouth_opening", "au25_r"}:
        measures["mouth"] = mean("mouth_opening") if "mouth_opening" in has else mean("au25_r") / 10
    if has & {"au12_r", "mouthsmileleft", "mouthsmileright"}:
        # A blendshape of 0.7 goes with half of the action unit's scale.
        measures["smile"] = mean("au12_r") / 5 if "au12_r" in has else 0.7 * mean("mouthsmileleft", "mouthsmileright")
    measures["angles"] = np.column_stack([mean(f"pose_r{axis}") for axis in "xyz"])
    gaze = [mean(f"gaze_0_{axis}", f"gaze_1_{axis}") for axis in "xyz"]
    measures["sight"] = np.column_stack([*gaze, *(mean(f"pose_t{axis}") for axis in "xyz"), measures["angles"]])
    return measures


def _person(
    file: str, face: int, times: Floats, durations: Floats, measures: dict[str, Floats]
) -> tuple[Person, list[Event]]:
    if "eyes" in measures:
        measures["eyes"] = behaviour.relative_openings(measures["eyes"])
    eyes, mouth, smile, angles, sight = (
        Series.known(times, durations, measures.get(name, times * np.nan))
        for name in ("eyes", "mouth", "smile", "angles", "sight")
    )
    turns = behaviour.turning(angles)
    blinks, smiles = behaviour.blinks(eyes), behaviour.smiles(smile)
    nods, shakes = behaviour.nods(turns), behaviour.shakes(turns)
    person = Person(
        file=file,
        face_id=face,
        first_seen=float(times[0]),
        last_seen=float(times[-1]),
        seconds_in_view=float(durations.sum()),
        seconds_eyes_seen=eyes.seconds if "eyes" in measures else None,
        seconds_mouth_seen=mouth.seconds if "mouth" in measures else None,
        blinks=_count(blinks),
        blinks_per_minute=None if blinks is None else 60 * len(blinks) / eyes.watched,
        smiles=_count(smiles),
        share_smiling=smile.share(smile.within(smiles or [])),
        share_speaking=behaviour.share_speaking(mouth),
        share_looking_at_lens=behaviour.share_looking_at_lens(sight),
        nods=_count(nods),
        shakes=_count(shakes),
        head_degrees_per_second=behaviour.head_speed(turns),
    )
    kinds = {"blink": blinks, "smile": smiles, "nod": nods, "shake": shakes}
    events = [Event(file, face, kind, span.start, span.end) for kind, spans in kinds.items() for span in spans or []]
    return person, sorted(events, key=lambda event: event.start)


def _count(spans: list[Span] | None) -> int | None:
    return None if spans is None else len(spans)
