"""No command loses a user's file, or its own work."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import cv2
import pandas as pd
import pytest
from clips import COMMAND, ONE_FACE, repeated, run
from typer.main import get_command
from typer.testing import CliRunner

from aamtrack import AamtrackError
from aamtrack.cli import COMMANDS, app
from aamtrack.sources.video import VideoFile


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ONE_FACE, "a.mp4")


def invoke(arguments):
    return CliRunner().invoke(app, arguments.split(), catch_exceptions=False)


def test_every_command_takes_overwrite():
    commands = get_command(app).commands
    assert [name for name in COMMANDS if "overwrite" not in [option.name for option in commands[name].params]] == []


@pytest.mark.parametrize(
    "arguments, output",
    [
        ("demo --out-dir .", "astronaut.csv"),
        ("track a.mp4", "a.csv"),
        ("track a.mp4 --out-dir notes", "notes/a.csv"),
        ("track a.mp4 --out-dir notes --overlay", "notes/a.overlay.mp4"),
        ("track a.mp4 --csv thesis.tex", "thesis.tex"),
        ("track --video b.mp4 a.mp4", "b.mp4"),
        ("live a.mp4 --no-window --video b.mp4", "b.mp4"),
        ("fit a.png --csv thesis.tex", "thesis.tex"),
        ("plot t.csv", "t.plot.png"),
        ("summary t.csv --events e.csv", "e.csv"),
        ("summary --csv u.csv t.csv", "u.csv"),
        ("train notes -o data.npz", "data.npz"),
        ("evaluate default notes", "face68.errors.png"),
        ("inspect", "face68.modes.png"),
    ],
)
def test_a_users_file_stays(arguments, output, caplog):
    os.mkdir("notes")
    for name in ("a.png", "t.csv", output):
        Path(name).write_text("frame,success\n")
    try:
        assert invoke(arguments).exit_code == 1
        message = caplog.text
    except AamtrackError as error:
        message = str(error)
    assert f"{output}: " in message and "--overwrite" in message
    assert Path(output).read_text() == "frame,success\n"


def test_the_options_reach_the_tables():
    cv2.imwrite("a.png", next(iter(VideoFile(ONE_FACE))).bgr)
    for command in ("track a.mp4 --end 1", "fit a.png"):
        tables = []
        for options in ("", "--no-cascade", "--effort quick"):
            assert invoke(f"{command} --csv a.csv --columns 3D,pose {options}").exit_code == 0
            tables.append(pd.read_csv("a.csv"))
        assert {"pose_Rx", "Z_67"} <= set(tables[0]) and "mouth_opening" not in tables[0]
        assert not any(tables[0].equals(other) for other in tables[1:])
    assert invoke("track a.mp4 --end 0.1 --csv a.csv --format openface-2.2").exit_code == 0
    assert pd.read_csv("a.csv")[" pose_Rx"].notna().sum() == 3


@pytest.mark.slow
def test_a_changed_table_costs_only_its_own_video():
    shutil.copy("a.mp4", "b.mp4")
    arguments = "track", "a.mp4", "b.mp4", "--out-dir", "t", "--resume", "--end"
    assert run(*arguments, 0.1, cwd=".").returncode == 0
    pd.read_csv("t/a.csv").copy().assign(note="mine").to_csv("t/a.csv", index=False)
    done = run(*arguments, 0.2, cwd=".")
    assert done.returncode == 1 and "a.csv: it has been changed" in done.stderr
    assert "note" in pd.read_csv("t/a.csv") and len(pd.read_csv("t/b.csv")) == 6
    assert run(*arguments, 0.2, "--overwrite", cwd=".").returncode == 0 and len(pd.read_csv("t/a.csv")) == 6


@pytest.mark.slow
def test_a_truncated_rerun_goes_beside_the_complete_outputs():
    assert run("track", "a.mp4", "--overlay", cwd=".").returncode == 0
    before = Path("a.csv").read_bytes(), Path("a.overlay.mp4").read_bytes()
    Path("a.mp4").write_bytes(ONE_FACE.read_bytes()[:50_000])
    done = run("track", "a.mp4", "--overlay", cwd=".")
    assert done.returncode == 1 and "kept in a.partial.csv and a.partial.overlay.mp4" in done.stderr
    assert (Path("a.csv").read_bytes(), Path("a.overlay.mp4").read_bytes()) == before
    assert 0 < len(pd.read_csv("a.partial.csv")) < 120


@pytest.mark.slow
def test_a_second_run_is_refused_and_a_killed_one_is_cleared_up():
    repeated(ONE_FACE, "long.mp4", 200)
    Path("a.csv").write_text("earlier")
    with subprocess.Popen([*COMMAND, "track", "long.mp4", "--csv", "a.csv"]) as first:
        try:
            while first.poll() is None and not list(Path().glob(".a.csv.*.part.csv")):
                time.sleep(0.02)
            first.send_signal(signal.SIGSTOP)
            second = run("track", "a.mp4", "--csv", "a.csv", cwd=".")
            assert second.stderr == "error: a.csv: another run of aamtrack is writing this file\n"
            assert list(Path().glob(".a.csv.*.part.csv"))
        finally:
            first.kill()
    assert run("track", "a.mp4", "--csv", "a.csv", cwd=".").returncode == 0
    assert sorted(os.listdir()) == [".aamtrack", "a.csv", "a.mp4", "long.mp4"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "ending, code, lines",
    [
        ("--csv /dev/stdout >> a.csv", 0, 5),
        ("--csv a.csv 2>&-", 0, 4),
        ("--csv a.csv 2>/dev/full", 0, 4),
        ("--csv a.csv <&- >&-", 0, 4),
        ("--csv - >&-", 1, 1),
        ("--csv - >/dev/full", 1, 1),
    ],
)
def test_redirected_and_closed_streams(ending, code, lines):
    Path("a.csv").write_text("earlier\n")
    command = ["sh", "-c", f'"$@" track a.mp4 --end 0.1 {ending}', "sh", *COMMAND]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, Path("a.csv").read_text().count("\n")) == (code, lines)
    assert not code or (done.stderr.startswith("error: standard output: ") and done.stderr.count("\n") == 1)
