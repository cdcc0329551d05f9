import pickle
import shutil

import pytest
import samples
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel

from stylejobs import InputError
from stylejobs.model.packing import attend_each, attend_padded
from stylejobs.model.pretrained import open_encoder

TEXTS = ["the old river", "well, a stone sings under green light", "lol", "a" + " far" * 59, "a"]


@pytest.fixture(scope="module")
def encoder(encoder_folder):
    return open_encoder(str(encoder_folder), together=True, max_tokens=32).eval()


@pytest.mark.parametrize(
    "family",
    ["roberta", "xlm-roberta", "camembert", "bert", "distilbert", "electra", "mpnet", "modernbert"],
)
def test_embeddings_equal_mean_pooling_of_plain_transformers(tmp_path, family):
    folder = samples.write_encoder(tmp_path, family)
    ours = open_encoder(str(folder), together=False, max_tokens=128).eval()
    plain = AutoModel.from_pretrained(folder).eval()
    expected = [
        plain(torch.tensor([ours.tokenizer(text).input_ids])).last_hidden_state[0].mean(0)
        for text in TEXTS
    ]
    torch.testing.assert_close(ours([ours.layout.tokenize(TEXTS)]), torch.stack(expected))
    assert open_encoder(str(folder), together=True, max_tokens=128, layers=1)([[[5]]]).shape[0] == 1


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 5e-2)])
def test_the_cpu_and_gpu_forms_of_attention_agree(dtype, tolerance):
    qkv = list(torch.randn(3, 15, 2, 8, generator=torch.Generator().manual_seed(0)).to(dtype))
    each, padded = (attend(qkv, [9, 1, 5], 0.3, 0.0) for attend in (attend_each, attend_padded))
    torch.testing.assert_close(each, padded, atol=tolerance, rtol=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_embeddings_of_the_cpu(encoder_folder):
    encoder = open_encoder(str(encoder_folder), together=True, max_tokens=128).eval()
    bundles = [encoder.layout.tokenize(TEXTS[:2]), encoder.layout.tokenize(TEXTS[2:])]
    expected = encoder(bundles)
    torch.testing.assert_close(encoder.cuda()(bundles).cpu(), expected, atol=1e-4, rtol=0)


def test_a_text_sees_its_own_bundle_and_no_other(encoder):
    a, b, c, *_ = encoder.layout.tokenize(TEXTS)
    torch.testing.assert_close(encoder([[c], [a, b]])[1:], encoder([[a, b]]))
    assert not torch.allclose(encoder([[a, b]])[0], encoder([[a, c]])[0])


@given(st.lists(st.lists(st.integers(3, 99), max_size=150), min_size=1, max_size=4))
def test_sequences_fit_and_hold_every_token(encoder, texts):
    sequences = encoder.layout.sequences(texts, 0)
    assert all(len(sequence.ids) <= 32 for sequence in sequences)
    tokens = [pair for own in sequences for pair in zip(own.ids, own.owners, strict=True)]
    for index, text in enumerate(texts):
        assert [token for token, owner in tokens if owner == index and token > 2] == text


def test_a_typed_special_token_stays_text(encoder):
    (ids,) = pickle.loads(pickle.dumps(encoder.layout)).tokenize(["a </s> <pad> <s>"])
    assert min(ids) > 2


@pytest.mark.parametrize(
    ("options", "message"),
    [({"max_tokens": 129}, "max_tokens=129.*128 or less"), ({"layers": 3}, "layers=3.*2 or less")],
)
def test_more_than_the_encoder_has_is_refused(encoder_folder, options, message):
    with pytest.raises(InputError, match=message):
        open_encoder(str(encoder_folder), together=True, **{"max_tokens": 64} | options)


def test_an_encoder_without_its_tokenizer_is_refused(encoder_folder, tmp_path):
    shutil.copytree(encoder_folder, tmp_path / "e", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(InputError, match="tokenizer"):
        open_encoder(str(tmp_path / "e"), together=True, max_tokens=64)
