import ast
import json
import shutil
from importlib.util import find_spec

import pytest
import samples
from samples import refused

from stylejobs.model.manifest import read_manifest


def test_detect_then_evaluate_gives_the_score_of_the_card(cli, model_folder, corpus, tmp_path):
    cli("detect", "--model", model_folder, "-i", corpus / "validation", "-o", tmp_path / "new")
    assert list(json.loads((tmp_path / "new/solution-problem-1.json").read_text())) == ["changes"]
    result = cli(
        "evaluate", "--truth", corpus / "validation", "--predictions", tmp_path / "new", "--json"
    )
    expected = read_manifest(model_folder).validation["toy"]["benchmark"]
    found = json.loads(result.stdout)
    low, high = found.pop("f1_interval")
    assert low <= expected.f1 <= high
    assert sum(part["boundaries"] for part in found.pop("by_words").values()) == expected.boundaries
    assert found == vars(expected) | {"calibration_error": None, "authors": {}, "folders": {}}


def test_subfolders_are_mirrored_and_scored_apart(cli, model_folder, corpus, tmp_path):
    cli("detect", "--model", model_folder, "-i", corpus, "-o", tmp_path)
    result = cli("evaluate", "--truth", corpus, "--predictions", tmp_path)
    names = [line.split(":")[0] for line in result.stdout.splitlines()]
    assert names == ["train", "validation", "all"]


def test_files_default_to_cautious_and_pan_to_benchmark(cli, model_folder, corpus, tmp_path):
    model = shutil.copytree(model_folder, tmp_path / "model")
    manifest = json.loads((model / "stylejobs.json").read_text())
    manifest["calibration"]["thresholds"] = {"benchmark": 0, "cautious": 1}
    (model / "stylejobs.json").write_text(json.dumps(manifest))
    detect = ("detect", "--model", model)
    file = (corpus / "validation/problem-1.txt", "--json")
    assert not any(json.loads(cli(*detect, *file).stdout)["changes"])
    assert all(json.loads(cli(*detect, *file, "--operating-point=benchmark").stdout)["changes"])
    cli(*detect, "-i", corpus / "validation", "-o", tmp_path)
    assert all(json.loads((tmp_path / "solution-problem-1.json").read_text())["changes"])


def test_the_summary_keeps_terminal_codes_out(cli, model_folder, tmp_path):
    (tmp_path / "a.txt").write_text("old town " * 9 + "!\n\x1b]0;river\x07" + " sings far" * 9)
    result = cli("detect", "--model", model_folder, tmp_path / "a.txt")
    assert "of 1 boundary flagged" in result.stdout
    assert "river" in result.stdout
    assert "\x1b" not in result.stdout


def test_a_bad_problem_stops_detect_before_it_writes(cli, model_folder, tmp_path):
    samples.write_problems(tmp_path / "in", 70, seed=0)
    (tmp_path / "in/problem-9.txt").write_text("\n")
    result = cli("detect", "--model", model_folder, "-i", tmp_path / "in", "-o", tmp_path / "out")
    refused(result, "problem-9.txt holds no text")
    assert not (tmp_path / "out").exists()


def test_macro_f1_pools_boundaries_and_refuses_to_leave_any_out(cli, tmp_path):
    for name, truth, solution in [(1, [1, 1, 0], [1, 0, 0]), (2, [1], [1])]:
        samples.write_problem(tmp_path, name, [], truth)
        (tmp_path / f"solution-problem-{name}.json").write_text(json.dumps({"changes": solution}))
    evaluate = ("evaluate", "--truth", tmp_path, "--predictions", tmp_path, "--json")
    assert json.loads(cli(*evaluate).stdout)["f1"] == pytest.approx((4 / 5 + 2 / 3) / 2)
    (tmp_path / "solution-problem-2.json").write_text('{"changes": [1, 0]}')
    refused(cli(*evaluate), "solution-problem-2.json has 2 labels")
    (tmp_path / "solution-problem-2.json").unlink()
    refused(cli(*evaluate), "solution-problem-2.json is missing")


def test_the_number_of_authors_is_scored_beside_changes_plus_one(cli, tmp_path):
    for name, authors, estimate in [(1, 2, 2), (2, 3, 2), (3, 2, None), (4, "many", 9)]:
        for kind, count in [("truth", authors), ("solution", estimate)]:
            labels = json.dumps({"changes": [1, 1], "authors": count})
            (tmp_path / f"{kind}-problem-{name}.json").write_text(labels)
    found = json.loads(
        cli("evaluate", "--truth", tmp_path, "--predictions", tmp_path, "--json").stdout
    )
    assert found["authors"] == {
        "estimate": {"accuracy": 1 / 3, "mean_error": 2 / 3},
        "changes_plus_one": {"accuracy": 1 / 3, "mean_error": 2 / 3},
    }
    (tmp_path / "solution-problem-2.json").write_text('{"changes": [1, 1], "authors": 3}')
    summary = cli("evaluate", "--truth", tmp_path, "--predictions", tmp_path).stdout
    assert "authors by estimate 67% right; authors by changes plus one 33% right" in summary


def test_mistakes_stop_training_before_ray_starts(cli, corpus, model_folder, tmp_path):
    train = ("train", "--out", tmp_path / "out")
    refused(cli(*train, "--data", corpus, "--set", "max_tokens=-2"), "max_tokens")
    refused(cli(*train, "--data", corpus, "--recipe", "swift"), "'swift'", "quick")
    refused(cli(*train, "--data", tmp_path / "nowhere"), "nowhere does not exist")
    refused(cli(*train, "--data", corpus, "--set", f"encoder={tmp_path}"), "encoder")
    refused(cli("train", "--data", corpus, "--out", model_folder.parent), "--overwrite")
    refused(cli("train", "--data", corpus, "--out", "s3://bucket/run"), "URI")
    assert not (tmp_path / "out").exists()


def test_scoring_and_the_loop_never_import_ray(model_folder):
    program = f"""
import sys, stylejobs.cli
assert not {{"torch", "numpy"}} & sys.modules.keys()
import stylejobs.training.fit, stylejobs.scoring.files, stylejobs.service.host
import stylejobs.evaluation.solutions
stylejobs.load({str(model_folder)!r}).detect(["a", "b"])
assert "ray" not in sys.modules
"""
    done = samples.run("-c", program)
    assert done.returncode == 0, done.stderr


def test_only_the_cluster_package_imports_ray():
    importers = set()
    for file in (samples.ROOT / "stylejobs").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                module = getattr(node, "module", None) or node.names[0].name
                if module.split(".")[0] == "ray":
                    importers.add(file.parent.name)
    assert importers == {"cluster"}


def test_a_process_that_imported_triton_ends_quietly():
    if not find_spec("triton"):
        pytest.skip("This build of torch has no Triton")
    program = "from stylejobs.imports import lasting_imports\nwith lasting_imports(): import triton"
    done = samples.run("-c", program)
    assert (done.returncode, done.stderr) == (0, "")
