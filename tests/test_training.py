import json
import os
import random
import shutil
from dataclasses import asdict

import pytest
import samples
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from stylejobs import InputError
from stylejobs.model.manifest import read_manifest
from stylejobs.pairs.bundles import Bundle, under_budget
from stylejobs.pairs.liu import liu_pairs
from stylejobs.training.batching import Epoch
from stylejobs.training.network import Network
from stylejobs.training.recipes import RECIPES, resolve
from stylejobs.training.settings import Settings
from stylejobs.training.standardize import standardize


def batches_of(table, settings, number=0):
    epoch = Epoch(table, settings, number)
    return list(map(epoch.batch, range(len(epoch))))


@given(st.lists(st.integers(1, 30)), st.integers(1, 50))
def test_runs_keep_to_the_budget_and_lose_nothing(sizes, budget):
    runs = [sizes[run] for run in under_budget(sizes, budget)]
    assert [size for run in runs for size in run] == sizes
    assert all(len(run) == 1 or 0 < sum(run) <= budget for run in runs)


@pytest.mark.parametrize("recipe", RECIPES["change"])
def test_an_epoch_has_each_pair_once_and_a_batch_each_text_once(recipe):
    draw = random.Random(0)
    bundles = [
        Bundle([[10 * n + k] * 40 for k in range(6)], liu_pairs(draw.choices([0, 1], k=5)))
        for n in range(50)
    ]
    settings, table = resolve(recipe), samples.table_of(bundles)

    def pairs(batch):
        return [(b.texts[i][0], b.texts[j][0], same) for b in batch for i, j, same in b.pairs]

    batches = batches_of(table, settings)
    assert sorted(pair for batch in batches for pair in pairs(batch)) == pairs(bundles)
    for batch in batches:
        texts = [text[0] for bundle in batch for text in bundle.texts]
        assert len(texts) == len(set(texts))
    if recipe == "liu2024":
        assert {len(pairs(batch)) for batch in batches[:-1]} == {24}
        assert len(batches[0]) > 12
    assert batches == batches_of(table, settings) != batches_of(table, settings, 1)
    for ranks in (2, 3, 40):
        epoch = Epoch(table, settings, 0)
        for step, whole in enumerate(batches):
            shares = [pairs(epoch.batch(step, rank, ranks)) for rank in range(ranks)]
            assert sorted(pair for share in shares for pair in share) == sorted(pairs(whole))


@pytest.mark.parametrize("rare", [0, 1])
@pytest.mark.parametrize(("count", "repeats"), [(2, 4), (12, 3), (38, 1)])
def test_bundles_with_a_rare_label_are_repeated(rare, count, repeats):
    labels = [rare] * count + [1 - rare] * (100 - count)
    table = samples.table_of(
        [Bundle([[n], [n]], [(0, 1, label)]) for n, label in enumerate(labels)]
    )
    seen = sorted(b.texts[0][0] for batch in batches_of(table, resolve("quick")) for b in batch)
    assert seen == sorted([*range(count)] * repeats + [*range(count, 100)])


def test_training_learns_the_toy_styles(model_folder):
    assert read_manifest(model_folder).validation["toy"]["benchmark"].f1 > 0.9


def test_the_model_holds_the_checkpoint_with_the_best_auc(trained, model_folder):
    checks = [news for news in trained.news if "auc" in news]
    best = max(checks, key=lambda news: news["auc"])
    assert len(checks) == 6
    assert read_manifest(model_folder).training.checkpoint["step"] == best["step"]
    state = load_file(trained.folder / f"checkpoint-{best['step']}/state.safetensors")
    weights = load_file(model_folder / "model.safetensors")
    name = "encoder.layer.1.output.dense.weight"
    assert torch.equal(weights[name], state[f"weights/encoder.transformer.{name}"])


@pytest.mark.parametrize("share", [0.2, 0.5, 0.9, 1])
def test_a_run_goes_on_from_any_checkpoint_to_the_same_model(fit_toy, with_dropout, share):
    steps = [news for news in with_dropout.news if news["stage"] == "encoder"]
    step = round(share * len(steps))
    resumed = fit_toy(start=with_dropout.folder / f"checkpoint-{step}", dropout=0.1)
    losses = [news["loss"] for news in resumed.news if news["stage"] == "encoder"]
    assert losses == [news["loss"] for news in steps[step:]]
    for name in ("model.safetensors", "classifier.safetensors", "stylejobs.json"):
        one, other = (run.folder / "model" / name for run in (with_dropout, resumed))
        assert one.read_bytes() == other.read_bytes()


@pytest.fixture(scope="module")
def with_dropout(fit_toy):
    return fit_toy(checkpoint_s=0, dropout=0.1)


def test_a_damaged_checkpoint_is_named(fit_toy, trained, tmp_path):
    shutil.copytree(trained.folder / "checkpoint-3", tmp_path / "c")
    os.truncate(tmp_path / "c/state.safetensors", 1000)
    with pytest.raises(InputError, match="checkpoint is damaged"):
        fit_toy(start=tmp_path / "c")


def test_a_diverging_run_stops_and_names_the_rate(fit_toy):
    with pytest.raises(InputError, match="learning_rate"):
        fit_toy(learning_rate=1e30)


def test_standardizing_spreads_the_embeddings_out(tiny_settings):
    encoder, draw = Network(tiny_settings()).encoder, random.Random(0)
    bundles = [Bundle(encoder.layout.tokenize(samples.document(draw)[0]), []) for _ in range(20)]
    standardize(encoder, bundles)
    spread, mean = torch.std_mean(encoder([bundle.texts for bundle in bundles]), 0, correction=0)
    torch.testing.assert_close(mean, torch.zeros(32), atol=1e-4, rtol=0)
    torch.testing.assert_close(spread, torch.ones(32), atol=1e-4, rtol=0)


def test_liu2024_has_the_settings_of_the_paper():
    paper = {"encoder": "FacebookAI/roberta-base", "layers": None, "max_tokens": 512}
    paper |= {"batch_pairs": 24, "learning_rate": 1e-5, "epochs": 10, "cosent_scale": 20}
    paper |= {"classifier_batch_pairs": 64, "classifier_learning_rate": 5e-5}
    paper |= {"classifier_epochs": 10, "classifier_product": False, "boundary_weight": 0}
    paper |= {"classifier": "tanh", "stylometry": False, "standardize": False}
    paper |= {"single_author_share": 0, "context": "apart"}
    assert paper.items() <= asdict(resolve("liu2024")).items()


def test_assignments_win_over_the_file_and_the_file_over_the_recipe(tmp_path):
    (tmp_path / "c.yaml").write_text("epochs: 4\nseed: 5\nlearning_rate: 3e-5\n")
    settings = resolve("quick", tmp_path / "c.yaml", ["epochs=7", "layers=none"])
    assert (settings.epochs, settings.seed, settings.layers) == (7, 5, None)
    assert settings.learning_rate == 3e-5


def test_recorded_settings_can_be_given_as_a_config(model_folder, tmp_path):
    recorded = read_manifest(model_folder).training.settings
    (tmp_path / "c.json").write_text(json.dumps(recorded, indent="\t"))
    assert resolve("liu2024", tmp_path / "c.json") == Settings(**recorded)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("max_tokens=-2", "max_tokens='-2'"),
        ("learning_rate=nan", "learning_rate"),
        ("epochs=1.5", "epochs"),
        ("epoch=1", "Did you mean epochs"),
        ("epochs", "KEY=VALUE"),
        ("context=both", "context='both'.*together"),
        ("unit=word", "sentence"),
        ("batch_pairs=24", "context=apart"),
    ],
)
def test_a_bad_setting_is_named(assignment, message):
    with pytest.raises(InputError, match=message):
        resolve("quick", None, [assignment])
