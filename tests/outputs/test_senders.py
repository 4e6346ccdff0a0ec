import dataclasses
import socket
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from synthetic_faces import frame_of, posed_face

from aamtrack import AamtrackError
from aamtrack.geometry.scheme import Scheme
from aamtrack.outputs.opentrack import OpentrackSender, opentrack_pose
from aamtrack.outputs.osc import OscSender
from aamtrack.outputs.udp import parse_address
from aamtrack.results import Pose


@pytest.fixture
def receiver():
    with socket.socket(type=socket.SOCK_DGRAM) as listening:
        listening.bind(("127.0.0.1", 0))
        listening.settimeout(10)
        yield listening


def read_string(packet):
    """OSC 1.0: text, then one to four zero bytes, up to a multiple of four."""
    end = packet.index(0)
    padded = end // 4 * 4 + 4
    assert not any(packet[end:padded])
    return packet[:end].decode("ascii"), packet[padded:]


def read_osc(packet):
    """The (address, type tags, arguments) in a packet, read from the specification without python-osc."""
    assert len(packet) % 4 == 0
    address, rest = read_string(packet)
    if address != "#bundle":
        tags, rest = read_string(rest)
        assert tags[0] == ","
        return [(address, tags[1:], struct.unpack(">" + tags[1:], rest))]
    assert rest[:8] == struct.pack(">Q", 1)  # "immediately"
    messages, rest = [], rest[8:]
    while rest:
        (size,) = struct.unpack_from(">i", rest)
        messages, rest = messages + read_osc(rest[4 : 4 + size]), rest[4 + size :]
    return messages


def test_osc_carries_the_frame_and_each_face(receiver):
    faces = [posed_face(2, degrees=(5, 10, 15)), posed_face(7, (100, 0, 600))]
    with OscSender(receiver.getsockname()[1]) as sender:
        sender.send(frame_of(faces, 12, 0.5))
        sender.send(frame_of([], 13, 0.75))
    assert read_osc(receiver.recv(9999)) == [("/aamtrack/frame", "iif", (12, 2, 0.5))]
    for face in faces:
        packet = receiver.recv(9999)
        assert len(packet) <= 1472
        expected = {
            "confidence": [0.875],
            "pose": face.pose,
            "eyes": face.eye_opening,
            "mouth": [face.mouth_opening],
            "landmarks": face.landmarks.ravel(),
        }
        for message, (name, values) in zip(read_osc(packet), expected.items(), strict=True):
            assert message == (f"/aamtrack/face/{name}", "i" + "f" * len(values), pytest.approx((face.id, *values)))
    assert read_osc(receiver.recv(9999)) == [("/aamtrack/frame", "iif", (13, 0, 0.75))]


def test_osc_leaves_out_what_other_objects_lack(receiver):
    face = posed_face()
    thing = dataclasses.replace(face, model=dataclasses.replace(face.model, scheme=Scheme(), head=None))
    with OscSender(receiver.getsockname()[1]) as sender:
        sender.send(frame_of([thing]))
    receiver.recv(9999)
    assert [message[0].split("/")[-1] for message in read_osc(receiver.recv(9999))] == ["confidence", "landmarks"]


@pytest.mark.parametrize(
    ("degrees", "yaw_pitch_roll"), [((0, 20, 0), (20, 0, 0)), ((20, 0, 0), (0, -20, 0)), ((0, 0, 20), (0, 0, 20))]
)
def test_opentrack_gets_six_doubles_in_cm_and_degrees(receiver, degrees, yaw_pitch_roll):
    with OpentrackSender(f"127.0.0.1:{receiver.getsockname()[1]}") as sender:
        sender.send(frame_of([posed_face(0, (30, 40, 500), degrees)]))
    assert struct.unpack("<6d", receiver.recv(9999)) == pytest.approx((3, -4, 50, *yaw_pitch_roll), abs=0.01)


@given(st.tuples(*[st.floats(-1, 1)] * 3))
def test_opentracks_angles_are_the_same_rotation_in_its_own_order(radians):
    pose = Pose(0, 0, 500, *radians)
    yaw, pitch, roll = opentrack_pose(pose)[3:]
    rebuilt = Rotation.from_euler("YXZ", [yaw, -pitch, roll], degrees=True)
    np.testing.assert_allclose(rebuilt.as_matrix(), pose.rotation, atol=1e-9)


def test_opentrack_stays_with_one_person_and_is_silent_without_any(receiver):
    near, far, nearest = (posed_face(i, (0, 0, z)) for i, z in enumerate([500, 900, 300]))
    with OpentrackSender(receiver.getsockname()[1]) as sender:
        for faces in [far, near], [near, nearest], [], [far, nearest]:
            sender.send(frame_of(faces))
    assert [round(struct.unpack("<6d", receiver.recv(99))[2]) for _ in range(3)] == [50, 50, 30]


def test_a_failing_network_is_reported_once_and_stops_nothing(receiver, monkeypatch, caplog):
    def unreachable(*_):
        raise OSError(101, "Network is unreachable")

    monkeypatch.setattr(socket.socket, "sendto", unreachable)
    with OscSender(receiver.getsockname()[1]) as sender:
        sender.send(frame_of([posed_face()]))
    assert ["Network is unreachable" in message for message in caplog.messages] == [True]


def test_an_unknown_host_is_refused(monkeypatch):
    def unknown(*_, **__):
        raise socket.gaierror(-2, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    with pytest.raises(AamtrackError, match="studio: cannot send there: Name or service not known"):
        OscSender("studio")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("localhost", ("localhost", 4242)),
        (" Studio:9001 ", ("studio", 9001)),
        ("9001", ("127.0.0.1", 9001)),
        (":9001", ("127.0.0.1", 9001)),
        ("[::1]:5", ("::1", 5)),
        ("osc.udp://studio:7/", ("studio", 7)),
    ],
)
def test_addresses_as_people_type_them(text, expected):
    assert parse_address(text, OpentrackSender.default_port) == expected


@pytest.mark.parametrize("text", ["", "0", "70000", "studio:port", "studio 9000", "::1", "[::1", "http://studio"])
def test_bad_addresses_are_refused(text):
    with pytest.raises(AamtrackError, match="HOST:PORT"):
        parse_address(text, 4242)
