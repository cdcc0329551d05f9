import random

import numpy as np
import pytest
import samples

import stylejobs
from stylejobs.training.network import Network


@pytest.fixture(scope="module")
def teacher(fit_toy):
    return stylejobs.load(fit_toy(epochs=2).folder / "model")


def test_a_student_has_fewer_layers_and_comes_closer_to_its_teacher(fit_toy, teacher):
    draw = random.Random(5)
    texts = [samples.paragraph(author, draw) for author in range(16)]

    def gap(weight):
        cut = {"encoder": str(teacher.folder), "layers": 1, "epochs": 2}
        student = stylejobs.load(fit_toy(**cut, teacher_weight=weight).folder / "model")
        assert student.encoder.transformer.config.num_hidden_layers == 1
        assert student.manifest.validation["toy"]["benchmark"].f1 > 0.9
        return np.square(student.embed(texts) - teacher.embed(texts)).mean()

    assert gap(4) < gap(0) / 2


def test_the_teacher_does_not_learn(tiny_settings, teacher):
    network = Network(tiny_settings(encoder=str(teacher.folder), layers=1, teacher_weight=1))
    assert not set(network.trainable()) & set(network.teacher.parameters())


def test_a_teacher_that_does_not_fit_is_refused_before_ray(
    cli, corpus, teacher, encoder_folder, verifier_folder, tmp_path
):
    for options, message in [
        ([], "needs a trained detector"),
        ([f"--set=encoder={encoder_folder}"], "needs a trained detector"),
        ([f"--set=encoder={verifier_folder}"], "needs a trained detector"),
        ([f"--set=encoder={teacher.folder}", "--set=unit=sentence"], "--set unit=paragraph"),
    ]:
        done = cli("train", "--data", corpus, "--recipe=fast", "--out", tmp_path, *options)
        assert done.exit_code == 2
        assert message in done.output
