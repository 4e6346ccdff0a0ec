"""Driving an avatar by the Virtual Motion Capture protocol (https://protocol.vmc.info/english)."""

import math
from collections.abc import Iterator, Mapping
from typing import Literal, get_args

from aamtrack.arrays import Floats
from aamtrack.errors import AamtrackError
from aamtrack.outputs.avatar import Avatar, Rig
from aamtrack.outputs.osc import bundles, message
from aamtrack.outputs.udp import UdpSender
from aamtrack.results import Frame

Shapes = Literal["both", "arkit", "vrm"]

# A bone's message must have a position. These are a typical avatar's, in metres from the parent bone.
_HEAD = (0.0, 0.075, 0.01)
_EYES = {"RightEye": (0.016, 0.06, 0.02), "LeftEye": (-0.016, 0.06, 0.02)}
_EYE_GAIN = 0.4  # avatars' large eyes leave their sockets at a person's angles
_FULL_LOOK = math.radians(30)
_LOADED, _CALIBRATED, _NORMAL_MODE = 1, 3, 0


class VmcSender(UdpSender):
    """Sends one person's head, eyes and expression in every frame, as the protocol's Performer."""

    protocol = "VMC"
    default_port = 39539

    def __init__(self, address: str | int = "127.0.0.1", avatar: Avatar | None = None, shapes: Shapes = "both") -> None:
        if shapes not in get_args(Shapes):
            raise AamtrackError(f"shapes must be one of {', '.join(get_args(Shapes))}, not {shapes!r}")
        super().__init__(address)
        self.avatar, self._shapes = avatar or Avatar(), shapes

    def send(self, frame: Frame) -> None:
        self.avatar.update(frame)
        for datagram in bundles(self._messages(self.avatar.rig, frame.timestamp)):
            self._send(datagram)

    def _messages(self, rig: Rig, timestamp: float) -> Iterator[bytes]:
        yield message("/VMC/Ext/OK", [_LOADED, _CALIBRATED, _NORMAL_MODE, int(rig.is_tracked)], [])
        yield message("/VMC/Ext/T", [], [timestamp])
        yield message("/VMC/Ext/Root/Pos", ["root"], [*rig.shift, 0, 0, 0, 1])
        yield message("/VMC/Ext/Bone/Pos", ["Head"], [*_HEAD, *_quaternion(rig.turn.tolist())])
        for (bone, position), (down, right) in zip(_EYES.items(), (_EYE_GAIN * rig.eyes).tolist(), strict=True):
            yield message("/VMC/Ext/Bone/Pos", [bone], [*position, *_quaternion([down, right, 0.0])])
        shapes = {} if self._shapes == "vrm" else rig.shapes
        for name, value in (shapes if self._shapes == "arkit" else shapes | vrm_presets(rig.shapes, rig.eyes)).items():
            yield message("/VMC/Ext/Blend/Val", [name], [value])
        yield message("/VMC/Ext/Blend/Apply", [], [])


def vrm_presets(shapes: Mapping[str, float], eyes: Floats) -> dict[str, float]:
    """VRM 0's expressions, which the protocol requires, from ARKit's."""

    def both(name: str) -> float:
        return (shapes[f"{name}Left"] + shapes[f"{name}Right"]) / 2

    jaw, smile = min(1.5 * shapes["jawOpen"], 1.0), both("mouthSmile")
    rounded, spread = max(shapes["mouthPucker"], shapes["mouthFunnel"]), both("mouthStretch")
    plain = max(1 - rounded - spread, 0.0)
    vowels = {
        "A": jaw * plain,
        "I": (1 - jaw) * spread,
        "U": (1 - jaw) * rounded,
        "E": jaw * spread,
        "O": jaw * rounded,
    }
    total = max(sum(vowels.values()), 1.0)
    down, right = (eyes.mean(axis=0) / _FULL_LOOK).tolist()
    presets = {name: value / total for name, value in vowels.items()} | {
        "Blink_L": shapes["eyeBlinkLeft"],
        "Blink_R": shapes["eyeBlinkRight"],
        # Each of these moves the whole face, so a slight movement must not start one. Joy also shuts the eyes.
        "Fun": (smile - 0.2) / 0.6,
        "Joy": (smile - 0.8) / 0.2 * jaw,
        "Angry": (both("browDown") - 0.4) / 0.6 - smile,
        "Sorrow": (both("mouthFrown") - 0.3) / 0.7,
        "LookUp": -down,
        "LookDown": down,
        "LookLeft": -right,
        "LookRight": right,
    }
    return {name: min(max(value, 0.0), 1.0) for name, value in presets.items()}


def _quaternion(turn: list[float]) -> list[float]:
    """x, y, z and w of a rotation vector."""
    angle = math.hypot(*turn)
    return [*(math.sin(angle / 2) / angle * part if angle else 0.0 for part in turn), math.cos(angle / 2)]
