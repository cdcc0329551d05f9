"""A node with one CPU, as `ray.cluster_utils` adds them: python worker_node.py GCS_ADDRESS.

`ray start --address` does not run under the setting that keeps Ray on loopback.
"""

import signal
import sys

from ray._private.node import Node
from ray._private.parameter import RayParams

if __name__ == "__main__":
    ports = dict.fromkeys(["min_worker_port", "max_worker_port", "dashboard_agent_listen_port"], 0)
    node = Node(RayParams(gcs_address=sys.argv[1], num_cpus=1, num_gpus=0, **ports), head=False)
    print("Ray runtime started")
    signal.pause()
