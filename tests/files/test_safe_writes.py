import os
import threading

import pytest

from aamtrack import AamtrackError
from aamtrack.files import check_outputs, replacing
from aamtrack.outputs.background import in_background
from aamtrack.outputs.rows import RowFile


@pytest.mark.parametrize("name", ["a.csv", "n" * 251 + ".csv"], ids=["short", "longest"])
def test_a_file_is_replaced_whole_or_not_at_all(tmp_path, name):
    path = tmp_path / name
    path.write_text("earlier")
    path.chmod(0o600)
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "earlier"
    with replacing(path) as draft:
        draft.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777, os.listdir(tmp_path)) == ("new", 0o600, [name])


def test_a_link_and_a_pipe_stay_what_they_are(tmp_path):
    (link := tmp_path / "link").symlink_to("target")
    with replacing(link) as draft:
        draft.write_text("new")
    assert link.is_symlink() and (tmp_path / "target").read_text() == "new"
    os.mkfifo(pipe := tmp_path / "pipe")
    with replacing(pipe) as draft:
        assert draft == pipe
    assert pipe.is_fifo()


@pytest.mark.parametrize(
    "outputs, cause",
    [
        (["in.mp4"], "also an input"),
        (["sub/../in.mp4"], "also an input"),
        (["soft"], "also an input"),
        (["hard"], "also an input"),
        (["a", "./a"], "also another output"),
        (["sub"], "it is a folder"),
        (["none/a.csv"], "no folder none"),
        (["n" * 300], "too long"),
    ],
)
def test_bad_outputs_are_refused(tmp_path, monkeypatch, outputs, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.mp4").touch()
    os.mkdir("sub")
    os.symlink("in.mp4", "soft")
    os.link("in.mp4", "hard")
    with pytest.raises(AamtrackError, match=cause):
        check_outputs(outputs, ["in.mp4"])


def test_a_new_file_grows_row_by_row(tmp_path):
    with RowFile(path := tmp_path / "a.csv", "head\n") as file:
        assert not path.exists()
        file.write("1\n")
        assert path.read_text() == "head\n1\n"


@pytest.mark.parametrize("rows, beside", [([], {}), (["1\n"], {"a.partial.csv": "head\n1\n"})])
def test_a_failed_run_puts_its_rows_beside_an_earlier_file(tmp_path, rows, beside):
    (path := tmp_path / "a.csv").write_text("earlier")
    with pytest.raises(AamtrackError, match="damage"), RowFile(path, "head\n") as file:
        for row in rows:
            file.write(row)
        assert path.read_text() == "earlier"
        raise AamtrackError("damage")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a.csv": "earlier"} | beside


def test_background_calls_keep_their_order_and_report_errors():
    calls = []
    with in_background(lambda number: calls.append((number, threading.current_thread()))) as submit:
        for number in range(50):
            submit(number)
    assert [number for number, thread in calls if thread is not threading.current_thread()] == list(range(50))
    with pytest.raises(ZeroDivisionError), in_background(lambda number: 1 / number) as submit:
        submit(0)
