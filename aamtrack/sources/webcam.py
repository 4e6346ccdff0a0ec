"""A camera on this computer, through OpenCV."""

import logging
import os
import sys
import threading
import time
from collections.abc import Generator
from typing import Any

import cv2

from aamtrack.errors import AamtrackError
from aamtrack.results import Picture
from aamtrack.sources.addresses import name_of
from aamtrack.sources.feeds import Feed
from aamtrack.sources.pixels import ArrayPicture

POWER_UP = 5.0  # extra seconds for the first picture
_PERMISSION_SECONDS = 30.0
_RETRY_SECONDS = 0.5


def await_permission(source: int | str) -> None:
    """On macOS the first open asks the user and fails at once, and it can ask only from the main thread."""
    if sys.platform != "darwin" or threading.current_thread() is not threading.main_thread():
        return
    deadline, told = time.perf_counter() + _PERMISSION_SECONDS, False
    while not (camera := _capture(source)).isOpened():
        if time.perf_counter() > deadline:
            raise _not_open(source)
        if not told:
            told, message = True, "%s: waiting up to %g s for macOS to allow its use"
            logging.getLogger("aamtrack").warning(message, name_of(source), _PERMISSION_SECONDS)
        time.sleep(_RETRY_SECONDS)
    camera.release()


def open_webcam(source: int | str, size: tuple[int, int] | None, rate: float | None, timeout: float) -> Feed:
    camera = _capture(source)
    if not camera.isOpened():
        raise _not_open(source)
    mode: dict[int, float] = {cv2.CAP_PROP_FRAME_WIDTH: size[0], cv2.CAP_PROP_FRAME_HEIGHT: size[1]} if size else {}
    if rate:
        mode[cv2.CAP_PROP_FPS] = rate
    if mode:
        # Uncompressed, USB 2 carries only about ten 720p frames a second. V4L2 needs the format before the size and
        # the rate, and DirectShow forgets it when they are set.
        compressed = cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG")
        for setting in (compressed, *mode.items(), compressed):
            camera.set(*setting)
    return Feed(_pictures(camera, name_of(source), timeout), camera.get(cv2.CAP_PROP_FPS))


def _capture(source: int | str) -> Any:
    if str(source).startswith("/"):
        return cv2.VideoCapture(str(source), cv2.CAP_V4L2)
    if not 0 <= int(source) < 100:  # OpenCV takes the hundreds for the choice of a driver
        raise AamtrackError(f"{name_of(source)}: there is no such camera; they are numbered from 0")
    return cv2.VideoCapture(int(source))


def _not_open(source: int | str) -> AamtrackError:
    device = str(source) if str(source).startswith("/") else f"/dev/video{int(source)}"
    if sys.platform != "linux":
        cause = "cannot open it: there is no such camera, it is busy, or the system's privacy settings forbid it"
    elif not os.path.exists(device):
        cause = "there is no such camera; plug one in, or name another camera, a URL or a file"
    elif not os.access(device, os.R_OK | os.W_OK):
        cause = f"no permission to use {device}; join the group that owns it, usually 'video'"
    else:
        cause = "cannot open it: it is busy in another program, or it is not a device that gives pictures"
    return AamtrackError(f"{name_of(source)}: {cause}")


def _pictures(camera: Any, name: str, timeout: float) -> Generator[Picture, None, None]:
    try:
        number, deadline = 0, time.perf_counter() + timeout + POWER_UP
        while True:
            try:
                worked, image = camera.read()
            except cv2.error:  # a torn JPEG
                worked = False
            if worked:
                number += 1
                yield ArrayPicture(number, time.perf_counter(), image)
                deadline = time.perf_counter() + timeout
            elif time.perf_counter() < deadline:
                time.sleep(0.02)
            elif number:
                raise AamtrackError(f"{name}: it stopped giving pictures; it may have been unplugged")
            else:
                raise AamtrackError(f"{name}: it gives no pictures; it may be busy in another program")
    finally:
        camera.release()
