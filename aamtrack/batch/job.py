"""One recording to its outputs: the unit of work here, in a worker process and on a cluster."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from aamtrack.outputs.overlay import Appearance
from aamtrack.sources.recordings import Recording


@dataclass(frozen=True)
class Settings:
    """Everything that decides what the outputs hold."""

    tracker: dict[str, Any]  # the keywords of Tracker
    start: float = 0.0
    end: float | None = None
    fps: float = 30.0
    format: str = "openface"
    appearance: Appearance = "inset"
    columns: tuple[str, ...] | None = None  # the groups, if not the layout's default ones
    axes: bool = False


@dataclass(frozen=True)
class Job:
    recording: Recording
    settings: Settings
    csv: Path | None
    video: Path | None = None
    receipt: Path | None = None  # only where aamtrack chose the outputs' names
    is_named: bool = False  # by --csv
    threads: int | None = None  # the cores that decoding and encoding may use
    overwrite: bool = False
    crops: Path | None = None  # the folder and the first part of the crops' names

    @property
    def name(self) -> str:
        """It differs from those of the run's other jobs."""
        return self.receipt.stem if self.receipt else self.recording.stem

    @property
    def outputs(self) -> list[Path]:
        return [path for path in (self.csv, self.video) if path]

    def absolute(self) -> "Job":
        """The same job for a process with another working folder."""
        model, csv, video, receipt, crops = (
            path and Path(path).absolute()
            for path in (self.settings.tracker.get("model"), self.csv, self.video, self.receipt, self.crops)
        )
        settings = replace(self.settings, tracker=self.settings.tracker | {"model": model})
        recording = self.recording.absolute()
        return replace(self, recording=recording, settings=settings, csv=csv, video=video, receipt=receipt, crops=crops)


@dataclass
class Outcome:
    frames: int = 0  # written to the outputs
    frames_with_face: int = 0
    ids: int = 0
    seconds: float = 0.0
    error: str | None = None
    interrupted: bool = False
    kept_in: list[Path] = field(default_factory=list)  # the files that hold those frames; none if writing failed
