import dataclasses
import socket
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from synthetic_faces import frame_of, posed_face, reading_of

from aamtrack import AamtrackError
from aamtrack.geometry.scheme import Scheme
from aamtrack.outputs.opentrack import OpentrackSender, opentrack_pose
from aamtrack.outputs.osc import OscSender
from aamtrack.outputs.udp import parse_address
from aamtrack.outputs.vmc import VmcSender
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
        arguments = []
        for tag in tags[1:]:
            value, rest = read_string(rest) if tag == "s" else (*struct.unpack(">" + tag, rest[:4]), rest[4:])
            arguments.append(value)
        assert not rest
        return [(address, tags[1:], tuple(arguments))]
    assert rest[:8] == struct.pack(">Q", 1)  # "immediately"
    messages, rest = [], rest[8:]
    while rest:
        (size,) = struct.unpack_from(">i", rest)
        messages, rest = messages + read_osc(rest[4 : 4 + size]), rest[4 + size :]
    return messages


def received(receiver, last):
    """The messages up to the one with this address."""
    messages = []
    while not messages or messages[-1][0] != last:
        packet = receiver.recv(9999)
        assert len(packet) <= 1452
        messages += read_osc(packet)
    return messages


def test_osc_carries_the_frame_and_each_face(receiver):
    reading = reading_of(posed_face(), gaze=(1, 0, -3), jawOpen=0.5)
    faces = [posed_face(2, degrees=(5, 10, 15), reading=reading), posed_face(7, (100, 0, 600), reading=reading)]
    with OscSender(receiver.getsockname()[1]) as sender:
        sender.send(frame_of(faces, 12, 0.5))
        sender.send(frame_of([], 13, 0.75))
    assert read_osc(receiver.recv(9999)) == [("/aamtrack/frame", "iif", (12, 2, 0.5))]
    for face in faces:
        expected = {
            "confidence": [0.875],
            "pose": face.pose,
            "eyes": face.eye_opening,
            "mouth": [face.mouth_opening],
            "landmarks": face.landmarks.ravel(),
            "visibility": face.visibility,
            "gaze": [*face.gaze.ravel(), *face.gaze_angles],
            "irises": face.irises.ravel(),
            "action_units": face.action_units.values(),
            "blendshapes": face.blendshapes.values(),
        }
        assert received(receiver, "/aamtrack/face/blendshapes") == [
            (f"/aamtrack/face/{name}", "i" + "f" * len(values), pytest.approx((face.id, *values), nan_ok=True))
            for name, values in expected.items()
        ]
    assert read_osc(receiver.recv(9999)) == [("/aamtrack/frame", "iif", (13, 0, 0.75))]


def acting(position=(0, 0, 500), degrees=(0, 0, 0), visibility=None, **reading):
    face = posed_face(0, position, degrees)
    return posed_face(0, position, degrees, reading=reading_of(face, **reading), visibility=visibility)


@pytest.fixture
def perform(receiver):
    """Sends a frame by VMC, and returns each name's values."""

    def perform(*faces, at=0.0):
        sender.send(frame_of(faces, timestamp=at))
        messages = received(receiver, "/VMC/Ext/Blend/Apply")
        types = {"OK": "iiii", "T": "f", "Root/Pos": "sfffffff", "Bone/Pos": "sfffffff", "Blend/Val": "sf"}
        assert all(tags == types[address.removeprefix("/VMC/Ext/")] for address, tags, _ in messages[:-1])
        named = {arguments[0]: arguments[1:] for _, tags, arguments in messages if tags.startswith("s")}
        assert all(np.isfinite(values).all() for values in named.values())
        return {name: values if values[1:] else values[0] for name, values in named.items()} | {"OK": messages[0][2]}

    with VmcSender(receiver.getsockname()[1]) as sender:
        perform.avatar = sender.avatar
        yield perform


def pointing(bone, axis=(0, 0, 1)):
    """Where a bone takes an axis. In Unity, x is the avatar's right, y is up and z is forward."""
    return Rotation.from_quat(bone[3:]).apply(axis)


def test_the_avatars_head_moves_as_the_persons_does(perform):
    sin, cos = np.sin(np.radians(20)), np.cos(np.radians(20))
    assert pointing(perform(acting(degrees=(20, 0, 0)))["Head"]) == pytest.approx((0, -sin, cos), abs=0.02)
    # The picture's left is the person's right.
    assert pointing(perform(acting(degrees=(0, 20, 0)))["Head"]) == pytest.approx((sin, 0, cos), abs=0.02)
    assert pointing(perform(acting(degrees=(0, 0, 20)))["Head"], (0, 1, 0)) == pytest.approx((-sin, cos, 0), abs=0.02)
    assert perform(acting((-50, -20, 400)))["root"] == pytest.approx((0.05, 0.02, 0.1, 0, 0, 0, 1), abs=0.005)


def test_the_avatars_eyes_turn_within_its_head(perform):
    sent = perform(acting(gaze=(-1, -1, -3)))
    assert (pointing(sent["LeftEye"])[:2] > 0.05).all() and sent["LookRight"] > 0.4 and sent["LookUp"] > 0.3
    sent = perform(acting(degrees=(0, 20, 0)))  # the head turns right, and the eyes stay on the lens
    assert pointing(sent["RightEye"])[0] < -0.1 and sent["LookLeft"] > 0.5 and sent["LookRight"] == 0


def test_expressions_go_by_arkits_names_and_vrms(perform):
    face = acting(eyeBlinkLeft=0.9, jawOpen=0.8)
    sent = perform(face)
    assert {name: sent[name] for name in face.blendshapes} == pytest.approx(face.blendshapes)
    assert sent["Blink_L"] > 0.8 and sent["A"] > 0.8 and max(sent["Blink_R"], sent["U"], sent["Fun"]) < 0.1
    assert perform(acting(mouthPucker=0.95))["U"] > 0.6
    assert perform(acting(mouthSmileLeft=0.9, mouthSmileRight=0.9))["Fun"] > 0.8


def test_the_neutral_face_sends_no_movement(perform):
    resting = acting((80, 60, 500), (15, -10, 5), gaze=(1, 1, -4), browDownLeft=0.5)
    assert perform(resting)["browDownLeft"] > 0.1
    perform.avatar.take_neutral()
    sent = perform(resting)
    for name in "root", "Head", "LeftEye":
        assert sent[name][3:] == pytest.approx((0, 0, 0, 1), abs=1e-6)
    assert max(value for value in sent.values() if isinstance(value, float)) < 1e-6
    assert perform(acting(browDownLeft=1.0))["browDownLeft"] > 0.8


@pytest.mark.parametrize("faces", [[], [acting(visibility=np.arange(68) < 48)]], ids=["gone", "masked"])
def test_what_is_not_seen_holds_and_then_relaxes(perform, faces):
    jaw = perform(acting(jawOpen=0.8))["jawOpen"]
    assert perform(*faces, at=0.3)["jawOpen"] == jaw > 0.5
    sent = perform(*faces, at=3.0)
    assert sent["jawOpen"] < 0.01 and sent["OK"] == (1, 3, 0, len(faces))


def test_osc_leaves_out_what_other_objects_lack(receiver):
    face = posed_face()
    thing = dataclasses.replace(face, model=dataclasses.replace(face.model, scheme=Scheme(), head=None))
    with OscSender(receiver.getsockname()[1]) as sender:
        sender.send(frame_of([thing]))
    receiver.recv(9999)
    assert [message[0].split("/")[-1] for message in read_osc(receiver.recv(9999))] == [
        "confidence",
        "landmarks",
        "visibility",
    ]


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
