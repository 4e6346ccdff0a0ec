"""A video file as pictures, with true frame numbers and times."""

import math
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter
from pathlib import Path

import av

from aamtrack.cores import usable_cores
from aamtrack.errors import AamtrackError
from aamtrack.sources.container import name_of_video, open_video
from aamtrack.sources.decoded import DecodedPicture, Normaliser
from aamtrack.sources.suffixes import STDIN
from aamtrack.sources.timing import SLACK, Clock, check_range, no_frames_between, within
from aamtrack.sources.truncation import is_cut_short

_USUAL_RATE = 25.0
_MOST_THREADS = 8  # each one holds a frame
_MOST_HELD = 3000  # packets; a file with rarer key frames is simply decoded
_SEAM = 3  # packets from the one that MPEG-TS marks as corrupt at a join to the key frame that follows it


class VideoFile:
    """Iterates over the frames from `start` up to, but not including, `end` (seconds from the first frame).

    Damage does not stop it: it yields every frame that can be decoded, then raises AamtrackError.
    `threads` is the number of cores that decoding may use.
    """

    def __init__(
        self, path: str | Path, start: float = 0.0, end: float | None = None, *, threads: int | None = None
    ) -> None:
        check_range(start, end)
        self.path, self.start, self.end = Path(path), start, end
        self._threads = threads or usable_cores()
        # The first frame is decoded now: it proves the file, and it carries the rotation flag.
        self._unread: _Reader | None = _Reader(self.path, self._threads)
        stream, container = self._unread.stream, self._unread.container
        self.rate, self.pixels = self._unread.rate, math.prod(self._unread.normaliser.size)
        # The sound is read in a second pass, which a pipe does not allow.
        self.sound = (self.path, self._unread.origin) if self.path != STDIN and self.path.is_file() else None
        aspect = float(stream.sample_aspect_ratio or 1)
        self.pixel_aspect = 1 / aspect if self._unread.normaliser.orientation.transpose else aspect
        seconds = (container.duration or 0) / av.time_base
        count = stream.frames or seconds * self.rate
        share = (min(end or seconds, seconds) - start) / seconds if seconds else 1
        self.frame_count = max(round(count * share), 0) or None  # an estimate

    def __iter__(self) -> Iterator[DecodedPicture]:
        reader, self._unread = self._unread or _Reader(self.path, self._threads), None
        with reader.container:
            yield from reader.pictures(self.start, self.end)


class _Reader:
    """One pass through a file."""

    def __init__(self, path: Path, threads: int) -> None:
        self._path, self._name = path, name_of_video(path)
        self.container, self.stream = open_video(path)
        self._decoder = self.stream.codec_context
        # FFmpeg's own threads decode the next frames while the caller works, and they never need the GIL.
        self._decoder.thread_type = "AUTO"
        # Above 720p decoding is the slowest stage, and more frames under way keep the cores busy during each fit.
        spare = 4 if self._decoder.width * self._decoder.height > 1e6 else 1
        self._decoder.thread_count = 1 if threads == 1 else min(threads + spare, _MOST_THREADS)
        self.rate = float(self.stream.guessed_rate or self.stream.average_rate or _USUAL_RATE)
        self._tick = tick = float(self.stream.time_base or 0)
        self._clock = Clock(tick, 1 / self.rate)
        # AVI stores only the order of decoding, and FFmpeg's guesses from it go wrong round B-frames.
        self._time_of = attrgetter("dts" if self.container.format.name == "avi" else "best_effort_timestamp")
        self._count = 0  # frames so far
        self._damage: int | None = None  # the count when damage first showed
        self._first_wanted: int | None = None  # the presentation time that a jump landed on
        self._last_packet = self._last_frame = -(2**63)  # the highest presentation times seen
        self._keyed = False  # whether a key frame has been seen
        self._packets = self._demux()
        self._first: list[av.VideoFrame] = []
        for packet in chain(self._packets, [None]):
            if frames := self._decode(packet):
                self._first = frames
                break
        else:
            with self.container:
                raise AamtrackError(
                    f"{self._name}: not one frame can be decoded; {_why_undecodable(path, self.container)}"
                )
        first = frames[0]
        self.normaliser = Normaliser(self._name, first)
        self.origin = (first.best_effort_timestamp or 0) * tick
        self._packet_is_frame = (
            self.container.format.name.startswith(("mov", "matroska"))
            and self._decoder.codec.canonical_name in ("h264", "hevc", "vp9", "av1")
            and not first.interlaced_frame
            and first.pts is not None
        )

    def pictures(self, start: float, end: float | None) -> Iterator[DecodedPicture]:
        wanted = 0
        for frame in self._frames(start):
            if frame.is_corrupt:
                self._note_damage()
            self._count += 1
            timestamp = self._clock.stamp(self._time_of(frame), frame.duration)
            if within(timestamp, start, end):
                wanted += 1
                yield self.normaliser.picture(
                    frame, self._count, timestamp, max(frame.duration, 0) * self._tick or None
                )
            elif timestamp > start:
                break
        else:
            if self._path != STDIN and is_cut_short(self._path, self.stream):
                where = f"frame {self._count} ({self._clock.latest:.2f} s)"
                raise AamtrackError(f"{self._name}: the video is truncated: it breaks off after {where}")
            if self._packet_is_frame and self._last_frame < self._last_packet:
                self._note_damage()  # a threaded decoder drops errors in the last frames without a word
        if self._damage is not None:
            raise AamtrackError(
                f"{self._name}: the video is damaged near frame {self._damage + 1}; later ones may be spoilt or missing"
            )
        if not wanted:
            raise no_frames_between(self._name, start, end, self._clock.latest)

    def _frames(self, start: float) -> Iterator[av.VideoFrame]:
        while self._first:
            yield self._first.pop(0)
        packets = self._jump(start) if start and self._packet_is_frame else self._packets
        for packet in chain(packets, [None]):
            yield from self._decode(packet)

    def _jump(self, start: float) -> Iterator[av.Packet]:
        """The packets from the last key frame before `start`. Those before it are counted, but not decoded."""
        held: list[av.Packet] = []
        for packet in self._packets:
            is_early = packet.pts is not None and self._clock.peek(packet.pts) <= start + SLACK
            if is_early and packet.is_keyframe and not packet.is_discard:
                if self._first_wanted is None:
                    self._count += len(self._decode(None))
                    self._decoder.flush_buffers()
                self._count += sum(not skipped.is_discard for skipped in held)
                self._first_wanted, held = packet.pts, []
            held.append(packet)
            if not is_early or len(held) > _MOST_HELD:
                break
        for packet in chain(held, self._packets):
            # Frames that are stored after a key frame but shown before it need the frames that were skipped.
            if self._first_wanted is not None and packet.pts is not None and packet.pts < self._first_wanted:
                self._count += not packet.is_discard
            else:
                yield packet

    def _demux(self) -> Iterator[av.Packet]:
        packets = self.container.demux(self.stream)
        try:
            for packet in self._across_joins(packets) if self.container.format.name == "mpegts" else packets:
                self._keyed |= packet.is_keyframe
                if packet.is_corrupt:
                    self._note_damage()
                elif packet.size:
                    if packet.pts is not None and not packet.is_discard:
                        self._last_packet = max(self._last_packet, packet.pts)
                    yield packet
        except av.FFmpegError:
            self._note_damage()

    def _across_joins(self, packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
        """MPEG-TS marks a packet as corrupt at any break in its counter. If a key frame follows, it was only a join."""
        doubt = position = 0
        for packet in packets:
            if packet.pos is not None and packet.pos < position:  # held back where the stream's number changed
                self._note_damage()
                continue
            if doubt == 1 and not packet.is_keyframe:
                self._note_damage()
            doubt = 0 if packet.is_keyframe else max(doubt - 1, 0)
            doubt, position = doubt or _SEAM * packet.is_corrupt, packet.pos or position
            packet.is_corrupt = False
            yield packet

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        """The frames that are ready after this packet. None asks for all that remain."""
        try:
            frames = self._decoder.decode(packet)
        except EOFError:  # a very short file was drained to get its first frame
            return []
        except av.FFmpegError:
            self._note_damage()
            return []
        if frames and frames[-1].pts is not None:
            self._last_frame = max(self._last_frame, frames[-1].pts)
        return frames

    def _note_damage(self) -> None:
        # A capture of a broadcast may begin between key frames, which is no damage.
        if self._damage is None and self._keyed:
            self._damage = self._count


def _why_undecodable(path: Path, container: av.container.InputContainer) -> str:
    if container.format.name.startswith("mov") and (path == STDIN or not path.is_file()):
        return "an MP4 or MOV with its index at the end cannot come through a pipe, so name the file"
    return "the file is damaged, or is not a video"
