import pytest

from stylejobs import InputError
from stylejobs.cluster.hardware import Workers, choose_replicas, choose_workers

HEAD, GPU_NODE = {"CPU": 8}, {"CPU": 16, "GPU": 4}


def test_auto_takes_gpus_where_there_can_be_any():
    assert choose_workers([HEAD, GPU_NODE], "auto", 4).gpu
    assert not choose_workers([HEAD], "auto", 1).gpu
    assert not choose_workers([HEAD, GPU_NODE], "cpu", 1).gpu


@pytest.mark.parametrize(("count", "cpus"), [(1, 8), (2, 4), (3, 4), (4, 2), (12, 1)])
def test_cpu_workers_share_out_the_cores_and_each_fits_on_a_node(count, cpus):
    assert choose_workers([HEAD, {"CPU": 4}], "cpu", count) == Workers(
        count=count, gpu=False, cpus=cpus
    )


def test_a_request_that_cannot_be_met_is_refused():
    with pytest.raises(InputError, match="needs 1 GPUs"):
        choose_workers([HEAD], "gpu", 1)
    with pytest.raises(InputError, match="needs 5 GPUs"):
        choose_workers([GPU_NODE], "auto", 5)
    with pytest.raises(InputError, match="--workers 9"):
        choose_workers([HEAD], "auto", 9)


def test_replicas_fill_the_nodes():
    nodes = [{"CPU": 2}, {"CPU": 16}]
    assert choose_replicas(nodes, "auto") == Workers(count=4, gpu=False, cpus=4)
    assert choose_replicas(nodes, "auto", cpus=1).count == 18
    assert choose_replicas([*nodes, {"CPU": 8, "GPU": 2}], "auto") == Workers(
        count=2, gpu=True, cpus=1
    )
