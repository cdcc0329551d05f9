# An autoscaling cluster on AWS. docs/cluster.md says what to prepare, and what is untested.
# Fill in every CHANGE-ME, then: ray up cluster.yaml
cluster_name: stylejobs
max_workers: 12
idle_timeout_minutes: 5
auth_mode: token

provider:
  type: aws
  region: us-west-2
  # No node is reached by a public address: run `ray up` from inside the VPC, or over a VPN.
  use_internal_ips: true
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  container_name: ray
  image: rayproject/ray:2.61.0-py314-cpu
  run_options: ["--ulimit nofile=65536:65536"]

head_node_type: head
available_node_types:
  head:
    # It holds each job, its data and its checkpoints on their way to storage. So it is no spot
    # instance, and offers no CPU to workers.
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.2xlarge
      IamInstanceProfile: {Name: CHANGE-ME-head}
      <<: &common
        # A Deep Learning Base AMI for Ubuntu, with NVIDIA driver 580 or later. Ray's default
        # image is too old for this torch.
        ImageId: ami-CHANGE-ME
        # Without a group of yours, Ray makes one that opens SSH to the world.
        SecurityGroupIds: [sg-CHANGE-ME]
        SubnetIds: [subnet-CHANGE-ME]
        # Two hops let a container use the instance's role.
        MetadataOptions: {HttpTokens: required, HttpPutResponseHopLimit: 2}
        BlockDeviceMappings:
          - DeviceName: /dev/sda1
            Ebs: {VolumeSize: 256, VolumeType: gp3, Encrypted: true}

  # For Ray Data, and for --device cpu.
  cpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 16}
    node_config:
      InstanceType: m6i.4xlarge
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: CHANGE-ME-worker}
      <<: *common

  gpu:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    labels: {stylejobs/gpu: "true"}  # Jobs on CPUs keep off these nodes.
    docker:
      worker_image: rayproject/ray:2.61.0-py314-gpu
    node_config:
      InstanceType: g5.2xlarge
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: CHANGE-ME-worker}
      <<: *common

# Only the project is copied, and no data or output that lies in the checkout.
file_mounts:
  ~/project/pyproject.toml: pyproject.toml
  ~/project/README.md: README.md
  ~/project/stylejobs: stylejobs

setup_commands:
  - nvidia-smi -L || pip install torch==2.16.0 --index-url https://download.pytorch.org/whl/cpu
  - pip install torch==2.16.0 ~/project
head_setup_commands:
  - pip install boto3

# The dashboard, which takes jobs, stays on loopback. `ray dashboard` tunnels to it.
head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
