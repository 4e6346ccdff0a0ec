import os
import shutil
import subprocess

import pytest


@pytest.fixture
def unseen_display(monkeypatch):
    """SDL draws to memory."""
    from aamtrack.live import screen

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with screen.display(""):
        yield


@pytest.fixture(scope="session")
def desktop():
    """The environment of a real X server with no monitor."""
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x900x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}", "SDL_VIDEODRIVER": "x11"}
        server.terminate()
