"""What may be replaced, and what becomes of a run's work when it may not."""

import os
from pathlib import Path

import numpy as np
import pytest

from aamtrack import AamtrackError
from aamtrack.files import claiming, replacing
from aamtrack.outputs.rows import RowFile

CSV = Path("a.csv")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(text, path=CSV, **options):
    with claiming([] if path in options.values() else [path], **options), RowFile(path, "") as file:
        file.write(text)


def visible():
    return {path.name: path.read_text() for path in Path().iterdir() if path.name != ".aamtrack"}


@pytest.mark.parametrize("name", ["a.csv", "n" * 251 + ".csv"], ids=["short", "longest"])
def test_its_own_file_is_replaced_until_somebody_changes_it(name):
    for text in ("1\n", "2\n", "3\n"):
        write(text, path := Path(name))
        os.utime(path, (0, 0))  # as a copy of the folder would
    path.write_text("4\n")
    with pytest.raises(AamtrackError, match="has been changed"):
        write("5\n", path)
    assert visible() == {name: "4\n"}
    write("5\n", path, overwrite=True)
    assert visible() == {name: "5\n"}


@pytest.mark.parametrize(
    "name, kind, allowed",
    [
        ("a.csv", None, False),
        ("a.CSV", "csv", True),
        ("thesis.pdf", "csv", False),
        ("a.png", "figure", True),
        ("a.png", None, False),
        ("a.npz", "model", False),
    ],
)
def test_a_users_file_is_replaced_only_if_it_is_named_and_of_that_kind(name, kind, allowed):
    (path := Path(name)).write_text("mine")
    if allowed:
        write("new", path, **{kind: path})
    else:
        with pytest.raises(AamtrackError, match="did not write"):
            write("new", path, **({kind: path} if kind else {}))
    assert path.read_text() == ("new" if allowed else "mine")


def test_a_model_is_known_by_its_content():
    np.savez("data.npz", points=[1])
    np.savez("model.npz", settings=[1])
    write("new", Path("model.npz"), model=Path("model.npz"))
    with pytest.raises(AamtrackError, match="did not write"):
        write("new", Path("data.npz"), model=Path("data.npz"))


def test_an_empty_file_is_no_loss():
    CSV.touch()
    write("new")
    assert visible() == {"a.csv": "new"}


def test_a_second_run_is_refused_and_the_first_ends_well():
    write("1\n")
    with claiming([CSV]), RowFile(CSV, "") as file:
        file.write("2\n")
        with pytest.raises(AamtrackError, match="another run"):
            write("3\n", overwrite=True)
    assert visible() == {"a.csv": "2\n"}


def test_a_dead_runs_draft_and_lock_are_cleared():
    for name in (".a.csv.0123abcd.part.csv", ".a.csv.lock", ".b.csv.0123abcd.part.csv"):
        Path(name).write_text("left")
    write("new")
    assert set(visible()) == {"a.csv", ".b.csv.0123abcd.part.csv"}


def test_stopped_runs_lose_no_row_and_pile_up_no_copies():
    for text in ("1\n", "1\n2\n", "7\n", "7\n", "8\n"):
        with pytest.raises(KeyboardInterrupt), claiming([CSV]), RowFile(CSV, "") as file:
            file.write(text)
            raise KeyboardInterrupt
    assert visible() == {"a.csv": "1\n2\n", "a.partial.csv": "7\n", "a.partial-2.csv": "8\n"}


def test_a_file_saved_during_the_run_stays():
    write("1\n")
    with pytest.raises(AamtrackError, match=r"new file is a\.new\.csv"), claiming([CSV]), replacing(CSV) as draft:
        draft.write_text("2\n")
        CSV.write_text("edited")
    assert visible() == {"a.csv": "edited", "a.new.csv": "2\n"}


def test_a_failed_rename_keeps_the_draft_under_a_visible_name(monkeypatch):
    def refuse(*paths):
        raise PermissionError(13, "Access is denied")

    write("1\n")
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(AamtrackError, match=r"Access is denied; the new file is a\.new\.csv"):
        write("2\n")
    assert visible() == {"a.csv": "1\n", "a.new.csv": "2\n"}


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_an_open_descriptor_is_appended_to():
    CSV.write_text("1\n")
    with open(CSV, "a") as file:
        write("2\n", path := Path(f"/dev/fd/{file.fileno()}"))
        with pytest.raises(AamtrackError, match="appended"), replacing(path):
            pass
    assert visible() == {"a.csv": "1\n2\n"}
