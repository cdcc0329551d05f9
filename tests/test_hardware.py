import pytest

from stylejobs import InputError
from stylejobs.cluster.hardware import Workers, choose_replicas, choose_workers
from stylejobs.cluster.nodes import scalable_nodes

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
    with pytest.raises(InputError, match=r"needs 9 CPUs.*can have 8"):
        choose_workers([HEAD], "auto", 9)


def test_a_range_is_cut_to_what_the_cluster_can_have():
    assert choose_workers([GPU_NODE], "auto", 8, 2) == Workers(count=4, least=2, gpu=True, cpus=1)
    assert choose_workers([GPU_NODE], "auto", 8, 4).least is None
    with pytest.raises(InputError, match="needs 5 GPUs"):
        choose_workers([GPU_NODE], "auto", 8, 5)


def test_cpu_workers_keep_off_gpu_nodes_unless_they_need_them():
    assert choose_workers([HEAD, GPU_NODE], "cpu", 1).cpus == 8
    assert choose_workers([HEAD, GPU_NODE], "cpu", 12).cpus == 2
    assert choose_workers([HEAD, GPU_NODE], "cpu", 1).selector == {"stylejobs/gpu": "!true"}
    assert choose_workers([HEAD, GPU_NODE], "cpu", 12).selector is None
    assert choose_workers([HEAD, GPU_NODE], "gpu", 1).selector is None


def test_an_autoscalers_limits_bound_its_nodes():
    kinds = {"head": {"resources": HEAD}, "cpu": {"resources": {"CPU": 4}}}
    kinds["gpu"] = {"resources": GPU_NODE, "max_workers": 2}
    config = {"head_node_type": "head", "available_node_types": kinds, "max_workers": 3}
    assert scalable_nodes(config) == [GPU_NODE, GPU_NODE, {"CPU": 4}]
    assert scalable_nodes({}) == []


def test_replicas_fill_the_nodes():
    nodes = [{"CPU": 2}, {"CPU": 16}]
    assert choose_replicas(nodes, "auto") == Workers(count=4, gpu=False, cpus=4)
    assert choose_replicas(nodes, "auto", cpus=1).count == 18
    assert choose_replicas([*nodes, {"CPU": 8, "GPU": 2}], "auto") == Workers(
        count=2, gpu=True, cpus=1
    )
