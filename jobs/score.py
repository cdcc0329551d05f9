"""Score a collection with a pool of model actors. The same program as `stylejobs score`.

python jobs/score.py --model output/demo/model -i essays -o scores.parquet
python jobs/score.py --model output/verify/model -i pairs.jsonl -o scores.jsonl
ray job submit -- python jobs/score.py --model /shared/model -i /shared/texts -o /shared/scores
"""

from stylejobs.cli import score

if __name__ == "__main__":
    score()
