"""Results as Open Sound Control 1.0 messages over UDP."""

from collections.abc import Iterable, Iterator

from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import OscMessageBuilder

from aamtrack.outputs.udp import UdpSender
from aamtrack.results import Face, Frame


class OscSender(UdpSender):
    """Sends a message for each frame, then a bundle for each face. A face's bundle fits one Ethernet packet."""

    default_port = 9000

    def send(self, frame: Frame) -> None:
        self._send(_message("/aamtrack/frame", [frame.number, len(frame.faces)], [frame.timestamp]).dgram)
        for face in frame.faces:
            bundle = OscBundleBuilder(IMMEDIATELY)
            for name, values in _readings(face):
                bundle.add_content(_message(f"/aamtrack/face/{name}", [face.id], values))
            self._send(bundle.build().dgram)


def _readings(face: Face) -> Iterator[tuple[str, Iterable[float]]]:
    yield "confidence", [face.confidence]
    if face.pose is not None:
        yield "pose", face.pose
    if face.eye_opening is not None:
        yield "eyes", face.eye_opening
    if face.mouth_opening is not None:
        yield "mouth", [face.mouth_opening]
    yield "landmarks", face.landmarks.ravel().tolist()


def _message(address: str, integers: Iterable[int], floats: Iterable[float]) -> OscMessage:
    message = OscMessageBuilder(address)
    for integer in integers:
        message.add_arg(int(integer), "i")
    for value in floats:
        message.add_arg(float(value), "f")
    return message.build()
