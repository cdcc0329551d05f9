"""Train a change detector or a verifier. The same program as `stylejobs train`.

python jobs/train.py                                   # the demo, on any laptop
python jobs/train.py --data pan24/hard --recipe quick
python jobs/train.py --task verify --data reuters
ray job submit -- python jobs/train.py --data /shared/pan24 --workers 4 --out /shared/run
"""

from stylejobs.cli import train

if __name__ == "__main__":
    train()
