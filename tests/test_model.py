import hashlib
import json
import random
import shutil
import unicodedata

import pytest
import samples
import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer

import stylejobs
from stylejobs import InputError
from stylejobs.model.folder import open_model, save_model, scoring_files
from stylejobs.training.network import Network

DOCUMENTS = [samples.document(random.Random(seed))[0] for seed in range(8)]


@pytest.fixture
def copy(model_folder, tmp_path):
    return shutil.copytree(model_folder, tmp_path / "copy")


def test_save_then_load_keeps_the_scores(tiny_settings, model, tmp_path):
    network = Network(tiny_settings(seed=9, layers=1))
    save_model(network.encoder, model.head, model.manifest, tmp_path)
    encoder, detector, manifest = open_model(tmp_path)
    (before,) = model.head.evidence(network.encoder, DOCUMENTS[:1])
    (after,) = detector.evidence(encoder, DOCUMENTS[:1])
    assert before.log_odds.keys() == {"classifier", "habits", "layout"}
    assert all((odds == after.log_odds[name]).all() for name, odds in before.log_odds.items())
    assert manifest == model.manifest


def test_a_detector_of_format_1_opens_and_scores_as_it_did(fit_toy):
    settings = {
        "classifier": "tanh",
        "stylometry": False,
        "epochs": 0,
        "classifier_learning_rate": 0.01,
    }
    folder = fit_toy(**settings).folder / "model"
    manifest = json.loads((folder / "stylejobs.json").read_text())
    for key in ("unit", "classifier", "stylometry", "single_author"):
        del manifest[key]
    thresholds = {"benchmark": 0.4, "cautious": 0.8}
    manifest["format_version"] = 1
    manifest["calibration"] = {"slope": 2, "intercept": 0.3, "thresholds": thresholds}
    (folder / "stylejobs.json").write_text(json.dumps(manifest))

    old = stylejobs.load(folder)
    embeddings = old.encoder([old.encoder.layout.tokenize(DOCUMENTS[0][:2])])
    u, v = embeddings
    weights = load_file(folder / "classifier.safetensors")
    hidden = (
        weights["hidden.weight"] @ torch.cat([u, v, abs(u - v), u * v]) + weights["hidden.bias"]
    )
    same, change = weights["output.weight"] @ hidden.tanh() + weights["output.bias"]
    expected = torch.sigmoid(2 * (change - same) + 0.3).item()
    assert old.detect(DOCUMENTS[0][:2], "benchmark").probabilities == pytest.approx(
        [expected], abs=1e-5
    )
    assert 0 < old.detect(DOCUMENTS[0]).multi_author_probability < 1
    assert old.manifest.validation["toy"].keys() == {"benchmark"}


def test_the_folder_is_safetensors_and_json_that_transformers_loads(model_folder, encoder_folder):
    assert {file.suffix for file in model_folder.rglob("*.*")} == {".safetensors", ".json", ".md"}
    plain, report = AutoModel.from_pretrained(model_folder, output_loading_info=True)
    inputs = AutoTokenizer.from_pretrained(model_folder)(["old town"], return_tensors="pt")
    encoder = open_model(model_folder)[0]
    ours = encoder([encoder.layout.tokenize(["old town"])])
    torch.testing.assert_close(plain(**inputs).last_hidden_state.mean(1), ours)
    assert not any(report.values())
    for file in model_folder.rglob("*.*"):
        assert str(encoder_folder.parent).encode() not in file.read_bytes()


def test_the_card_gives_the_recipe_and_scores(model, model_folder):
    card = (model_folder / "README.md").read_text()
    assert f"{model.manifest.validation['toy']['benchmark'].f1:.3f}" in card
    assert "learning_rate" in card


def test_any_missing_or_cut_file_is_named(copy):
    for file in scoring_files(copy):
        content = file.read_bytes()
        file.unlink()
        with pytest.raises(InputError, match=f"lacks {file.name}"):
            stylejobs.load(copy)
        file.write_bytes(content[: len(content) // 2])
        with pytest.raises(InputError, match=str(copy)):
            stylejobs.load(copy)
        file.write_bytes(content)


def test_a_checkpoint_is_no_model(trained):
    with pytest.raises(InputError, match=r"lacks stylejobs\.json, classifier\.safetensors"):
        stylejobs.load(next(trained.folder.glob("checkpoint-*")))


def test_a_newer_format_asks_for_an_upgrade(copy):
    (copy / "stylejobs.json").write_text(json.dumps({"format_version": 4}))
    with pytest.raises(InputError, match=r"version 4.*Upgrade"):
        stylejobs.load(copy)


def test_a_score_does_not_depend_on_the_batch(model):
    together = model.detect_many([["Alone."], *DOCUMENTS])
    assert together[0].changes == []
    for document, found in zip(DOCUMENTS, together[1:], strict=True):
        assert found.probabilities == pytest.approx(model.detect(document).probabilities, abs=1e-5)
    assert model.detect_many([]) == []


def test_long_documents_and_paragraphs_are_read_whole(model):
    assert len(model.detect([p for d in DOCUMENTS for p in d] * 9).changes) > 200
    one, other = (
        model.detect(["lol river " * 9, "old town " * 300 + e * 99]) for e in ("lol ", "far ")
    )
    assert one.probabilities != pytest.approx(other.probabilities, abs=1e-5)


def test_unicode_form_changes_no_score(model):
    text = "The café’s owner paid £5. " * 7 + "\n" + "the old town " * 9
    (one,), (other,) = (
        model.detect(unicodedata.normalize(form, text)).probabilities for form in ("NFC", "NFD")
    )
    assert one == other > 0


def test_sentence_transformers_gives_our_embeddings(model, model_folder):
    from sentence_transformers import SentenceTransformer

    theirs = SentenceTransformer(str(model_folder), device="cpu")
    assert theirs.max_seq_length == model.manifest.max_tokens
    assert theirs.encode(DOCUMENTS[0]) == pytest.approx(model.embed(DOCUMENTS[0]), abs=1e-4)
    assert model.embed([]).shape == (0, 32)


def test_the_hash_is_that_of_sha256sums_listing(model, model_folder):
    names = sorted(f.name for f in model_folder.glob("*.safetensors"))
    names += ["config.json", "stylejobs.json", "tokenizer.json", "tokenizer_config.json"]
    listing = "".join(
        f"{hashlib.sha256((model_folder / name).read_bytes()).hexdigest()}  {name}\n"
        for name in sorted(names)
    )
    assert model.sha256 == hashlib.sha256(listing.encode()).hexdigest()


@pytest.mark.parametrize("document", ["", [], ["a", " "], ["a", None]])
def test_empty_input_is_refused(model, document):
    with pytest.raises(InputError, match="empty"):
        model.detect(document)
