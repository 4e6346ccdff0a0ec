"""Results as Open Sound Control 1.0 messages over UDP."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from pythonosc.parsing.osc_types import IMMEDIATELY, write_date, write_int, write_string

from aamtrack.outputs.udp import UdpSender
from aamtrack.results import Face, Frame

_LARGEST_PACKET = 1452  # bytes; what one Ethernet frame carries over IPv6
_BUNDLE = write_string("#bundle") + write_date(IMMEDIATELY)


class OscSender(UdpSender):
    """Sends a message for each frame, then each face's messages in bundles."""

    protocol = "OSC"
    default_port = 9000

    def send(self, frame: Frame) -> None:
        self._send(message("/aamtrack/frame", [frame.number, len(frame.faces)], [frame.timestamp]))
        for face in frame.faces:
            readings = _readings(face).items()
            messages = (message(f"/aamtrack/face/{name}", [face.id], values) for name, values in readings)
            for datagram in bundles(messages):
                self._send(datagram)


def _readings(face: Face) -> dict[str, list[float]]:
    readings: dict[str, Any] = {
        "confidence": face.confidence,
        "pose": face.pose,
        "eyes": face.eye_opening,
        "mouth": face.mouth_opening,
        "landmarks": face.landmarks,
        "visibility": face.visibility,
        "gaze": None if face.gaze is None else np.append(face.gaze, face.gaze_angles or ()),
        "irises": face.irises,
        "action_units": face.action_units and list(face.action_units.values()),
        "blendshapes": face.blendshapes and list(face.blendshapes.values()),
    }
    return {name: np.ravel(values).tolist() for name, values in readings.items() if values is not None}


def message(address: str, labels: Sequence[int | str], floats: Sequence[float]) -> bytes:
    # python-osc's builders parse all that they build, which would take longer than tracking the faces.
    return _opening(address, tuple(labels), len(floats)) + struct.pack(f">{len(floats)}f", *floats)


@lru_cache(maxsize=256)
def _opening(address: str, labels: tuple[int | str, ...], floats: int) -> bytes:
    tags = "," + "".join("s" if isinstance(label, str) else "i" for label in labels) + "f" * floats
    return b"".join(
        write_string(part) if isinstance(part, str) else write_int(part) for part in (address, tags, *labels)
    )


def bundles(messages: Iterable[bytes]) -> Iterator[bytes]:
    """The messages in order, in as few bundles as fit one packet each."""
    bundle = _BUNDLE
    for element in (write_int(len(item)) + item for item in messages):
        if bundle != _BUNDLE and len(bundle) + len(element) > _LARGEST_PACKET:
            yield bundle
            bundle = _BUNDLE
        bundle += element
    yield bundle
