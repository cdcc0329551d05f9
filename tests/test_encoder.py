import pickle
import shutil

import numpy as np
import pytest
import samples
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel

from stylejobs import InputError
from stylejobs.model.packing import Packing, attend_each, attend_on_gpu, attend_padded
from stylejobs.model.pretrained import open_encoder
from stylejobs.model.tokens import TokenSequence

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
    packing = Packing(np.array([9, 1, 5]), qkv[0].device)
    each, padded = (attend(qkv, packing, 0.3, 0.0) for attend in (attend_each, attend_padded))
    torch.testing.assert_close(each, padded, atol=tolerance, rtol=0)


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 5e-2)])
@pytest.mark.parametrize("head_size", [12, 64])
def test_attention_on_a_gpu_has_the_values_and_gradients_of_the_cpu(dtype, tolerance, head_size):
    lengths, draw = np.array([200, 9, 1, 70]), torch.Generator().manual_seed(0)
    *given, weights = torch.randn(4, lengths.sum(), 2, head_size, generator=draw).to(dtype)

    def computed(attend, *where):
        qkv = [x.to(*where).requires_grad_() for x in given]
        output = attend(qkv, Packing(lengths, qkv[0].device), 0.1, 0.0)
        gradients = torch.autograd.grad(output, qkv, weights.to(*where))
        return torch.stack([output, *gradients]).to("cpu", torch.float64)

    expected = computed(attend_each, torch.float64)
    torch.testing.assert_close(computed(attend_on_gpu, "cuda"), expected, atol=tolerance, rtol=0)


@pytest.mark.gpu
@pytest.mark.parametrize("family", ["roberta", "distilbert", "mpnet", "modernbert"])
def test_a_gpu_gives_the_embeddings_of_the_cpu(tmp_path, family):
    folder = samples.write_encoder(tmp_path, family)
    encoder = open_encoder(str(folder), together=True, max_tokens=128)
    expected = encoder.embed(TEXTS)
    np.testing.assert_allclose(encoder.cuda().embed(TEXTS), expected, atol=1e-4)
    with torch.autocast("cuda", torch.bfloat16):
        np.testing.assert_allclose(encoder.embed(TEXTS), expected, atol=0.05)


def test_one_long_sequence_does_not_pad_many_short_ones(encoder):
    lengths = [1000] + [1] * 2000
    passes = list(encoder.passes([TokenSequence([5] * length, [], []) for length in lengths]))
    assert [len(sequence.ids) for own in passes for sequence in own] == lengths
    assert max(len(own) * len(own[0].ids) for own in passes) <= 4 * encoder.pass_tokens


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
