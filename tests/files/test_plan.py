"""The names of outputs, and when a job counts as finished."""

import os
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aamtrack.batch import receipts
from aamtrack.batch.job import Settings
from aamtrack.batch.plan import plan_jobs
from aamtrack.batch.run import claim_outputs
from aamtrack.errors import AamtrackError
from aamtrack.sources.recordings import Recording


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("out")
    Path("model.npz").write_text("a model")


def plan(*names):
    for path in map(Path, names):
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.write_text(str(path))
    return plan_jobs([Recording(Path(name)) for name in names], Settings({"model": "model.npz"}), Path("out"), False)


def complete(job):
    receipt = receipts.begin(job)
    job.csv.write_text("rows")
    receipts.finish(job, receipt)
    return job


@pytest.mark.parametrize(
    "inputs, outputs",
    [
        (["a.mp4", "b.1.mp4"], ["a", "b.1"]),
        (["a.mp4", "A.avi", "b.mp4"], ["a.mp4", "A.avi", "b"]),
        (["x/a.mp4", "y/a.mp4"], ["x_a", "y_a"]),
    ],
)
def test_names(inputs, outputs):
    assert [job.csv.stem for job in plan(*inputs)] == outputs


@given(
    st.lists(
        st.lists(st.sampled_from(["a", "A", "a.mp4", "a_a", "a_1"]), min_size=1, max_size=6).map("/".join), unique=True
    )
)
def test_no_two_inputs_share_an_output(names):
    jobs = plan_jobs([Recording(Path(f"/{name}.mp4")) for name in names], Settings({}), Path("none"), True)
    assert len({str(output).lower() for job in jobs for output in job.outputs}) == 2 * len(names)


def test_a_later_run_leaves_another_inputs_output_alone():
    complete(*plan("x/a.mp4"))
    assert [job.csv.name for job in plan("y/a.mp4")] == ["a.mp4.csv"]
    assert [job.csv.name for job in plan("y/a.mp4", "x/a.mp4")] == ["a.mp4.csv", "a.csv"]


def test_a_moved_folder_is_still_finished():
    complete(*plan("x/a.mp4"))
    os.rename("x", "y")
    [job] = plan("y/a.mp4")
    assert job.csv.name == "a.csv" and not receipts.unfinished([job])


@pytest.mark.parametrize(
    "change",
    [
        lambda job: receipts.begin(job),
        lambda job: job.csv.write_text("row"),
        lambda job: job.csv.unlink(),
        lambda job: job.receipt.write_text('{"outputs'),
        lambda job: Path("a.mp4").write_text("a longer video"),
        lambda job: Path("model.npz").write_text("another model"),
    ],
    ids=["begun again", "output cut", "output gone", "receipt cut", "new input", "new model"],
)
def test_any_change_undoes_finished(change):
    job = complete(*plan("a.mp4"))
    assert not receipts.unfinished([job])
    change(job)
    assert receipts.unfinished([job])


def test_other_settings_or_more_outputs_are_not_finished():
    job = complete(*plan("a.mp4"))
    assert receipts.unfinished([replace(job, settings=replace(job.settings, end=1.0))])
    for change in ({"columns": ("pose",)}, {"tracker": {"model": "model.npz", "cascade": False}}):
        assert receipts.unfinished([replace(job, settings=replace(job.settings, **change))])
    assert receipts.unfinished([replace(job, video=Path("out/a.overlay.mp4"))])


def test_a_receipt_without_stamps_vouches_for_unchanged_outputs_only():
    kept, edited = map(complete, plan("a.mp4", "b.mp4"))
    edited.csv.write_text("rows and notes")
    with claim_outputs(kept) as claims:
        assert list(claims) == [kept.csv]
    with pytest.raises(AamtrackError, match=r"b\.csv"), claim_outputs(edited):
        pass
