"""What a sweep ends with: a table and a plot of its trials, and the best settings."""

import io
from dataclasses import asdict
from statistics import mean

import yaml
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from stylejobs.storage import Place
from stylejobs.tables import table
from stylejobs.training.recipes import changed
from stylejobs.tuning.trials import RUNGS, Sweep, Trial

MEASURES = {"change": "macro-F1", "verify": "overall"}
_COLOURS = {"finished": "tab:blue", "stopped": "silver"}


def write_summary(sweep: Sweep, best: Trial, folder: Place) -> str:
    """Return the table."""
    text = _table(sweep)
    settings = asdict(changed(sweep.settings, best.changes))
    (folder / "trials.md").write([text.encode()])
    (folder / "trials.png").write([_plot(sweep, best)])
    (folder / "best.yaml").write([yaml.safe_dump(settings, sort_keys=False).encode()])
    return text


def _table(sweep: Sweep) -> str:
    header = ["trial", "state", MEASURES[sweep.settings.task]]
    header += [*(f"AUC at {rung:.1%}" for rung in RUNGS), "minutes", *sweep.space]
    ranked = sorted(sweep.trials, key=lambda t: (t.score or 0, len(t.aucs), t.aucs[-1:]))[::-1]
    rows = [
        [
            *(trial.number, trial.state, "" if trial.score is None else trial.score),
            *[*trial.aucs, *[""] * len(RUNGS)][: len(RUNGS)],
            f"{trial.seconds / 60:.1f}",
            *(f"{v:.3g}" if isinstance(v, float) else str(v) for v in trial.changes.values()),
        ]
        for trial in ranked
    ]
    spent = sum(trial.seconds for trial in ranked)
    whole = len(ranked) * mean(trial.seconds for trial in ranked if trial.state == "finished")
    lines = [
        f"Scores are on the held-out part. The trials took {spent / 60:.1f} minutes, which is "
        f"{spent / whole:.0%} of what they would at the mean time of the finished ones.",
        *(f"\nTrial {trial.number} failed: {trial.error}" for trial in ranked if trial.error),
    ]
    return "\n".join([table(header, rows), "", *lines, ""])


def _plot(sweep: Sweep, best: Trial) -> bytes:
    trials = [trial for trial in sweep.trials if trial.aucs and trial.state in _COLOURS]
    colours = ["tab:red" if trial == best else _COLOURS[trial.state] for trial in trials]
    rows = len(sweep.space) // 3 + 1
    figure = Figure(figsize=(12, 3.2 * rows), layout="constrained")
    figure.suptitle("Held-out AUC of the best trial (red), finished (blue) and stopped ones (grey)")
    axes = figure.add_subplot(rows, 3, 1, xlabel="share of training", ylabel="AUC")
    for trial, colour in zip(trials, colours, strict=True):
        axes.plot(RUNGS[: len(trial.aucs)], trial.aucs, marker="o", color=colour)
        axes.annotate(f" {trial.number}", (RUNGS[len(trial.aucs) - 1], trial.aucs[-1]))
    for number, (name, distribution) in enumerate(sweep.space.items(), 2):
        axes = figure.add_subplot(rows, 3, number, xlabel=name, ylabel=f"AUC at {RUNGS[0]:.1%}")
        values = [trial.changes[name] for trial in trials]
        if hasattr(distribution, "choices") or None in values:
            order = list(dict.fromkeys([*getattr(distribution, "choices", []), *values]))
            # A dollar sign would start a formula.
            labels = [str(value).rpartition("/")[2].replace("$", r"\$") for value in order]
            axes.set_xticks(range(len(order)), labels)
            axes.margins(x=0.2)
            values = list(map(order.index, values))
        elif getattr(distribution, "log", False):
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=6))
            axes.xaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
        axes.scatter(values, [trial.aucs[0] for trial in trials], color=colours)
    figure.savefig(image := io.BytesIO(), format="png", dpi=100)
    return image.getvalue()
