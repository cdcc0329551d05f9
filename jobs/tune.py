"""Search for the best settings, and keep their model. The same program as `stylejobs tune`.

python jobs/tune.py --trials 4                         # on the demo corpus, on any laptop
python jobs/tune.py --data pan24/hard --recipe quick --space space.yaml
ray job submit -- python jobs/tune.py --data s3://bucket/pan24.zip --out s3://bucket/sweep
"""

from stylejobs.cli import tune

if __name__ == "__main__":
    tune()
