"""Train a change detector or a verifier. The same program as `stylejobs train`.

python jobs/train.py                                   # the demo, on any laptop
python jobs/train.py --data pan24/hard --recipe quick
python jobs/train.py --task verify --data reuters
ray job submit -- python jobs/train.py --data s3://bucket/pan24.zip --out s3://bucket/run
"""

from stylejobs.cli import train

if __name__ == "__main__":
    train()
