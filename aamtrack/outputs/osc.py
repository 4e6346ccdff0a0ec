"""Results as Open Sound Control 1.0 messages over UDP."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import OscMessageBuilder

from aamtrack.outputs.udp import UdpSender
from aamtrack.results import Face, Frame

_LARGEST_PACKET = 1452  # bytes; what one Ethernet frame carries over IPv6
_BUNDLE_HEADER, _SIZE_FIELD = 16, 4


class OscSender(UdpSender):
    """Sends a message for each frame, then each face's messages in bundles."""

    protocol = "OSC"
    default_port = 9000

    def send(self, frame: Frame) -> None:
        self._send(message("/aamtrack/frame", [frame.number, len(frame.faces)], [frame.timestamp]).dgram)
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


def message(address: str, labels: Iterable[int | str], floats: Iterable[float]) -> OscMessage:
    builder = OscMessageBuilder(address)
    for label in labels:
        builder.add_arg(label, "s" if isinstance(label, str) else "i")
    for value in floats:
        builder.add_arg(float(value), "f")
    return builder.build()


def bundles(messages: Iterable[OscMessage]) -> Iterator[bytes]:
    """The messages in order, in as few bundles as fit one packet each."""
    bundle, size = OscBundleBuilder(IMMEDIATELY), _BUNDLE_HEADER
    for item in messages:
        if size > _BUNDLE_HEADER and size + _SIZE_FIELD + item.size > _LARGEST_PACKET:
            yield bundle.build().dgram
            bundle, size = OscBundleBuilder(IMMEDIATELY), _BUNDLE_HEADER
        bundle.add_content(item)
        size += _SIZE_FIELD + item.size
    yield bundle.build().dgram
