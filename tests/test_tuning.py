import math

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from stylejobs import InputError
from stylejobs.storage import Place
from stylejobs.training.recipes import RECIPES, changed, resolve
from stylejobs.tuning.space import choices, described, read_space
from stylejobs.tuning.summary import write_summary
from stylejobs.tuning.trials import Sweep

QUICK = resolve("quick")


def space_of(text, folder):
    (folder / "space.yaml").write_text(text)
    return read_space(folder / "space.yaml", QUICK)


def finish(sweep, count, score):
    for _ in range(count):
        trial = sweep.add()
        trial.state, trial.seconds, trial.score = "finished", 60, score(trial.changes)
        trial.aucs = [0.6, 0.7]
    sweep.save()


@pytest.mark.parametrize(("task", "recipe"), [(t, r) for t in RECIPES for r in RECIPES[t]])
def test_every_recipe_has_a_default_space_of_valid_settings(task, recipe, tmp_path):
    settings = resolve(recipe, task=task)
    sweep = Sweep(Place.of(tmp_path), read_space(None, settings), settings)
    drawn = [changed(settings, sweep.add().changes) for _ in range(4)]
    assert drawn[0] == settings
    assert len({(d.learning_rate, d.cosent_scale, d.warmup_share) for d in drawn}) == 4
    assert {d.bundle_tokens for d in drawn} == {settings.bundle_tokens}


def test_the_default_space_keeps_a_users_own_encoder():
    own = changed(QUICK, {"encoder": "mine"})
    assert choices(read_space(None, own), "encoder", own) == ["mine"]
    assert len(choices(read_space(None, QUICK), "encoder", QUICK)) == 2


def test_a_space_is_read_as_people_type_it(tmp_path):
    text = "Learning_Rate: {low: 1e-5, High: 1e-3, log: yes}\nlayers: [none, '2', 2]\n"
    text += "epochs:\n\tlow: 1\n\thigh: 3\n"
    assert described(space_of(text, tmp_path)) == {
        "learning_rate": "1e-05 to 0.001, log",
        "layers": "[None, 2]",
        "epochs": "1 to 3",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{}", "names no setting"),
        ("epoch: [1]", "Did you mean epochs"),
        ("epochs: 3", "epochs is neither a list nor a range"),
        ("epochs: []", "epochs is neither a list nor a range"),
        ("epochs: [-1]", "epochs=-1"),
        ("epochs: {low: 1}", "high: Field required"),
        ("epochs: {low: 3, high: 1}", "no such range"),
        ("warmup_share: {low: 0, high: 0.1, log: true}", "no such range"),
        ("seed: [1, 2]", "seed shapes the data"),
        ("batch_pairs: [8]", "context=apart"),
    ],
)
def test_a_bad_space_is_named(text, message, tmp_path):
    with pytest.raises(InputError, match=f"space.yaml.*{message}"):
        space_of(text, tmp_path)


@given(st.floats(1e-9, 1), st.floats(1, 1e3), st.booleans())
def test_draws_stay_in_their_range(tmp_path_factory, low, factor, log):
    folder = tmp_path_factory.mktemp("sweep")
    span = {"low": low, "high": low * factor, "log": log}
    sweep = Sweep(Place.of(folder), space_of(yaml.dump({"learning_rate": span}), folder), QUICK)
    _, drawn = sweep.add(), sweep.add()
    assert low <= drawn.changes["learning_rate"] <= low * factor


def test_the_search_learns_and_a_break_changes_nothing(tmp_path):
    space = space_of("learning_rate: {low: 1e-9, high: 1e-1, log: true}", tmp_path)

    def score(changes):
        return -abs(math.log10(changes["learning_rate"]) + 7)

    finish(whole := Sweep(Place.of(tmp_path / "whole"), space, QUICK), 30, score)
    finish(Sweep(Place.of(tmp_path / "broken"), space, QUICK), 12, score)
    finish(broken := Sweep(Place.of(tmp_path / "broken"), space, QUICK), 18, score)
    assert broken.trials == whole.trials
    # At random, the mean would be -2.5.
    assert sum(trial.score for trial in whole.trials[-15:]) / 15 > -1.2


def test_the_summary_ranks_trials_and_its_settings_load(tmp_path):
    sweep = Sweep(Place.of(tmp_path), read_space(None, QUICK), QUICK)
    finish(sweep, 3, lambda changes: changes["cosent_scale"] / 100)
    stopped, failed = sweep.add(), sweep.add()
    stopped.state, stopped.aucs, stopped.seconds = "stopped", [0.9], 30
    failed.state, failed.error = "failed", "No memory."
    lines = write_summary(sweep, sweep.best(), Place.of(tmp_path)).splitlines()
    ranked = [int(line.split("|")[1]) for line in lines[2:7]]
    assert (ranked[0], ranked[3:]) == (sweep.best().number, [4, 5])
    assert "3.5 minutes, which is 70%" in lines[8]
    assert lines[-1] == "Trial 5 failed: No memory."
    assert resolve("default", tmp_path / "best.yaml") == changed(QUICK, sweep.best().changes)
    assert (tmp_path / "trials.png").read_bytes().startswith(b"\x89PNG")
