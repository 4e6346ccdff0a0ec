"""Carrying a source's sound over to an output video."""

import logging
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import av.filter
from av.container import OutputContainer

from aamtrack.sources.container import local_url, open_container

_RATE = 48_000
_BLOCK = 1024  # samples in an AAC frame


class Sound:
    """The main sound track of `source` as AAC, the one codec that every browser plays beside H.264."""

    def __init__(self, source: Path, output: OutputContainer) -> None:
        self._path, self._output = source, output
        self._input = open_container(local_url(source))
        self._blocks: Iterator[av.AudioFrame] | None = None
        self._samples = 0
        best = self._input.streams.best("audio")
        self._track = best if isinstance(best, av.AudioStream) and best.codec_context else None
        if self._track:
            self._layout = "mono" if self._track.codec_context.channels == 1 else "stereo"
            self._stream = output.add_stream("aac", _RATE, {"aac_coder": "fast"}, layout=self._layout, bit_rate=160_000)

    def write(self, origin: float, seconds: float) -> None:
        """Write the sound of the output's first `seconds`. The output began at `origin` on the source's clock."""
        if not self._track:
            return
        self._blocks = self._blocks or self._read(self._track, origin)
        while self._samples + _BLOCK / 2 < seconds * _RATE and (block := next(self._blocks, None)):
            block.pts, block.time_base = self._samples, Fraction(1, _RATE)
            self._samples += block.samples
            self._output.mux(self._stream.encode(block))

    def _read(self, track: av.AudioStream, origin: float) -> Iterator[av.AudioFrame]:
        graph, form = None, None
        try:
            for frame in self._decoded(track, origin):
                if form != (form := (frame.format.name, frame.layout.name, frame.sample_rate)):
                    graph = self._resampler(frame)  # broadcasts switch between stereo and surround
                assert graph
                graph.push(frame)
                yield from _ready(graph)
            if graph:
                graph.push(None)
                yield from _ready(graph)
        except av.FFmpegError:
            logging.getLogger("aamtrack").warning("%s: the sound is damaged, so the overlay's ends early", self._path)

    def _decoded(self, track: av.AudioStream, origin: float) -> Iterator[av.AudioFrame]:
        tick = track.time_base or Fraction(1, _RATE)
        shift = round(origin / tick)
        for packet in self._input.demux(track):
            if packet.pts is not None and (packet.pts - shift) * tick < -1:
                continue
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                continue  # the resampler fills the gap with silence
            for frame in frames:
                frame.pts = None if frame.pts is None else frame.pts - shift
                frame.time_base = tick
                yield frame

    def _resampler(self, frame: av.AudioFrame) -> av.filter.Graph:
        graph = av.filter.Graph()
        graph.threads = 1
        elapsed = round(self._samples * frame.sample_rate / _RATE)
        graph.link_nodes(
            graph.add_abuffer(
                sample_rate=frame.sample_rate, format=frame.format, layout=frame.layout, time_base=frame.time_base
            ),
            # Trims and pads, so that each sample plays at its timestamp.
            graph.add("aresample", f"{_RATE}:async=1:min_hard_comp=0.04:first_pts={elapsed}"),
            graph.add("aformat", f"sample_fmts=fltp:channel_layouts={self._layout}"),
            graph.add("abuffersink"),
        ).configure()
        graph.set_audio_frame_size(_BLOCK)
        return graph

    def finish(self) -> None:
        if self._samples:
            self._output.mux(self._stream.encode(None))

    def close(self) -> None:
        self._input.close()


def _ready(graph: av.filter.Graph) -> Iterator[av.AudioFrame]:
    while True:
        try:
            block = graph.pull()
        except (BlockingIOError, EOFError):
            return
        assert isinstance(block, av.AudioFrame)
        yield block
