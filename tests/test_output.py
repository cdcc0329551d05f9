"""A job's output folder, on a local disk and on a real S3 server."""

import errno
import json
import shutil
import subprocess
import sys
from pathlib import PurePosixPath

import pytest
import samples
from processes import S3_SECRET, can_mount, covered

import stylejobs
from stylejobs import InputError
from stylejobs.corpora.text import read_text
from stylejobs.storage import Place
from stylejobs.training.journal import Journal
from stylejobs.training.output import Output
from stylejobs.training.run import Run

JOB = {"setting": {"epochs": 2, "seed": 0}, "the data of": {"toy": "abc"}}


@pytest.fixture(params=["disk", "s3"])
def out(request, tmp_path):
    if request.param == "disk":
        return str(tmp_path / "out")
    return request.getfixturevalue("s3")(f"{tmp_path.name}/out")


class Kill(BaseException):
    """No handler cleans up after it."""


def checkpoint(text, failure=None):
    def tensors():
        yield text.encode()
        if failure:
            raise failure

    return {PurePosixPath("progress.json"): [b"{}"], PurePosixPath("state"): tensors()}


def finished_run(output, model_folder):
    run = Run(output.new_folder("run-"))
    run.keep("model", Place.of(model_folder).files())
    return run


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "full"), Kill()])
def test_a_failed_write_leaves_the_last_checkpoint(out, failure):
    run = Run(Place.of(out))
    for step in (9, 10):
        run.keep(f"checkpoint-{step}", checkpoint(f"at {step}"))
    with pytest.raises((InputError, Kill)) as caught:
        run.keep("checkpoint-11", checkpoint("half", failure))
    assert caught.type is Kill or "No space left" in str(caught.value)
    assert read_text(run.checkpoint() / "state") == "at 10"
    run.keep("checkpoint-12", checkpoint("at 12"))
    assert [folder.name for folder in run.folder.children("checkpoint")] == ["checkpoint-12"]


def test_only_the_same_job_continues_a_run(out):
    output, other = Output(out, overwrite=False), JOB | {"the data of": {"toy": "xyz"}}
    with pytest.raises(Kill), output.take_up("run-", JOB) as folder:
        assert output.unfinished("run-", other) is None  # There is nothing to lose yet.
        Run(folder).keep("checkpoint-1", checkpoint("at 1"))
        raise Kill
    with pytest.raises(InputError, match=r"differs in the data of toy \(abc then, xyz now\)\. "):
        output.unfinished("run-", other)
    with pytest.raises(InputError, match=r"setting epochs \(2 then, 3 now\)\. "):
        output.unfinished("run-", {"setting": {"epochs": 3, "seed": 0}})
    with Output(out, overwrite=True).take_up("run-", other) as fresh:
        assert fresh != folder
    with output.take_up("run-", JOB) as again:
        assert Run(again).checkpoint() == folder / "checkpoint-1"
    assert output.unfinished("run-", JOB) is None


def test_a_run_that_is_alive_is_not_joined(tmp_path):
    output = Output(tmp_path, overwrite=False)
    with (
        output.take_up("run-", JOB),
        pytest.raises(InputError, match="Another job"),
        output.take_up("run-", JOB),
    ):
        pass


def test_a_model_that_appears_during_a_run_is_kept_and_so_is_the_new_one(out, model_folder):
    output = Output(out, overwrite=False)
    run = finished_run(output, model_folder)
    output.publish(finished_run(output, model_folder))
    with pytest.raises(InputError, match=f"The new model is in {run.model}") as caught:
        output.publish(run)
    assert run.finished()
    assert S3_SECRET not in str(caught.value) + repr(run)


def test_overwrite_replaces_a_model_and_nothing_else(out, model, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", tmp_path / "cache")
    (Place.of(out) / "model/notes.txt").write([b"mine"])
    with pytest.raises(InputError, match="is no model"):
        Output(out, overwrite=True)
    (Place.of(out) / "model/stylejobs.json").write([b"old"])
    output = Output(out, overwrite=True)
    output.publish(finished_run(output, model.folder))
    assert not (output.model / "notes.txt").exists()
    assert stylejobs.load(out.replace("/out", "/out/model")).sha256 == model.sha256


def test_overwrite_replaces_a_link_and_spares_the_model_behind_it(model_folder, tmp_path):
    shutil.copytree(model_folder, tmp_path / "kept")
    (tmp_path / "model").symlink_to(tmp_path / "kept")
    output = Output(tmp_path, overwrite=True)
    output.publish(finished_run(output, model_folder))
    assert not (tmp_path / "model").is_symlink()
    assert (tmp_path / "kept/stylejobs.json").exists()


def test_a_journal_goes_back_with_its_run(out):
    folder = Place.of(out)
    for steps in ([1, 2, 3], [3, 4], [2]):
        journal = Journal(folder)
        for step in steps:
            journal.record({"stage": "encoder", "done": 0, "step": step, "epoch": 0, "loss": 1})
        journal.close()
        text = read_text(folder / "metrics.jsonl")
        assert [json.loads(row)["step"] for row in text.splitlines()] == [*range(1, steps[-1] + 1)]
        (folder / "metrics.jsonl").write([text.encode(), b'{"half": '])
    assert (folder / "curves.png").is_file()


def test_a_disk_that_really_fills_up_gives_a_message_and_keeps_the_checkpoint(tmp_path):
    if not can_mount():
        pytest.skip("This system cannot mount a small disk")
    program = """
import sys
from contextlib import closing
from pathlib import PurePosixPath as Name
from stylejobs import InputError
from stylejobs.storage import Place
from stylejobs.training.journal import Journal
from stylejobs.training.run import Run

run = Run(Place.of(sys.argv[1]))
def keep(step):
    run.keep(f"checkpoint-{step}", {Name("progress.json"): [b"{}"], Name("s"): [bytes(600_000)]})
def record(steps):
    with closing(Journal(run.folder)) as journal:
        for step in range(steps):
            journal.record({"stage": "encoder", "step": step, "epoch": 0, "loss": 1})
keep(1)
for action in (keep, record):
    try:
        action(100_000)
    except InputError as error:
        print(error)
print(*(c.name for c in run.folder.children("check")), (run.checkpoint() / "s").info().size)
"""
    command = [*covered(tmp_path, "1m"), sys.executable, "-c", program, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=samples.PATIENCE_S)
    assert done.stdout.count("No space left on device") == 2, done.stdout + done.stderr
    assert done.stdout.endswith("\ncheckpoint-1 600000\n")


def test_a_wrong_key_or_option_is_refused_at_once_and_the_key_is_not_shown(s3):
    slashed = s3("x").replace(S3_SECRET, f"/{S3_SECRET}")
    for uri in (s3("x").replace("user", "nobody"), s3("x") + "&no_such_option=1", slashed):
        with pytest.raises(InputError, match=r"Cannot|%2F") as caught:
            Output(uri, overwrite=False)
        assert S3_SECRET not in str(caught.value)
