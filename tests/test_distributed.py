import os
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import samples
import torch
import two_ranks

from stylejobs.cluster.private import private_environment
from stylejobs.training.loop import make_accelerator
from stylejobs.training.network import Network


@pytest.fixture(scope="module")
def ranks(encoder_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    with socket.create_server(("127.0.0.1", 0)) as free:
        group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    group |= private_environment(folder) | {"WORLD_SIZE": "2", "OMP_NUM_THREADS": "1"}

    def run(rank):
        environment = os.environ | group | {"RANK": rank, "LOCAL_RANK": rank}
        done = samples.run(two_ranks.__file__, encoder_folder, folder, env=environment)
        assert done.returncode == 0, done.stderr
        return torch.load(folder / f"{rank}.pt")

    with ThreadPoolExecutor() as pool:
        return list(pool.map(run, "01"))


@pytest.mark.parametrize("case", two_ranks.BATCHES)
def test_two_workers_give_the_gradient_of_one_on_the_joined_batch(ranks, tiny_settings, case):
    first, second = two_ranks.BATCHES[case]
    expected = two_ranks.gradient(Network(tiny_settings(), two_ranks.CORPORA), first + second)
    assert max(gradient.abs().max() for gradient in expected[1]) > 1e-3
    for results in ranks:
        torch.testing.assert_close(results[case], expected)


@pytest.mark.parametrize("case", two_ranks.RUNS)
def test_two_workers_take_the_steps_of_one_and_train_on_everything(ranks, tiny_settings, case):
    (steps, weights, check), (other_steps, other_weights, other) = (r[case] for r in ranks)
    losses = [step["loss"] for step in steps]
    assert losses == [step["loss"] for step in other_steps]
    assert sum(step["pairs"] for step in steps) == 2 * 3 * two_ranks.RUNS[case][0]
    assert check == other
    torch.testing.assert_close(weights, other_weights, rtol=0, atol=0)
    settings = tiny_settings()
    alone, _, _ = two_ranks.run(make_accelerator(settings, gpu=False), settings.encoder, case)
    assert losses == pytest.approx([step["loss"] for step in alone], rel=1e-3)
