"""Head pose for opentrack's "UDP over network" input."""

import math
import struct

from aamtrack.outputs.avatar import followed
from aamtrack.outputs.udp import UdpSender
from aamtrack.results import Frame, Pose


class OpentrackSender(UdpSender):
    """Sends one person's pose: the nearest face, for as long as it is tracked. With no face it sends nothing."""

    protocol = "opentrack"
    default_port = 4242
    _followed = -1

    def send(self, frame: Frame) -> None:
        if (face := followed(frame.faces, self._followed)) and face.pose:
            self._followed = face.id
            self._send(struct.pack("<6d", *opentrack_pose(face.pose)))


def opentrack_pose(pose: Pose) -> tuple[float, ...]:
    """x, y, z in cm, then yaw, pitch, roll in degrees, with the signs of opentrack's own webcam tracker.

    opentrack turns a head by yaw, then pitch, then roll, so the angles are taken from the rotation afresh.
    """
    rotation = pose.rotation
    yaw = math.atan2(rotation[0, 2], rotation[2, 2])
    pitch = math.atan2(rotation[1, 2], math.hypot(rotation[0, 2], rotation[2, 2]))
    roll = math.atan2(rotation[1, 0], rotation[1, 1])
    return pose.Tx / 10, -pose.Ty / 10, pose.Tz / 10, math.degrees(yaw), math.degrees(pitch), math.degrees(roll)
