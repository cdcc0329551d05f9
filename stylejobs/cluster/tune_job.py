"""The sweep, from a user's request to the best trial's model."""

import logging

from stylejobs.cluster.job import finish, prepared
from stylejobs.errors import InputError
from stylejobs.training.request import Request
from stylejobs.tuning.space import choices, described, read_space
from stylejobs.tuning.summary import write_summary
from stylejobs.tuning.trials import Sweep

_MAX_PARALLEL = 8
"""Each trial takes about 1 GB on the job's own node, and learns nothing from those beside it."""

log = logging.getLogger(__name__)


def run_sweep(request: Request, space_file: str | None, trials: int, parallel: int | None) -> str:
    """Return the table of trials."""
    settings, output = request.settings, request.output
    space = read_space(space_file, settings)
    encoders = choices(space, "encoder", settings)
    with prepared(request, "sweep-", described(space), encoders) as (folder, orders):
        from stylejobs.cluster.hardware import usable
        from stylejobs.cluster.nodes import possible_nodes
        from stylejobs.cluster.tune import order_for, run_trials

        workers = orders[settings.encoder].workers
        room = workers.room(usable(possible_nodes(), workers)) // workers.count
        sweep = Sweep(folder, space, settings)
        if sweep.trials:
            log.info("Continuing a sweep that has %d trials.", len(sweep.trials))
        run_trials(sweep, orders, trials, parallel or max(1, min(room, trials // 3, _MAX_PARALLEL)))
        if not (best := sweep.best()):
            errors = [f"Trial {t.number} failed: {t.error}" for t in sweep.trials if t.error]
            raise InputError(f"No trial finished. {errors[0] if errors else 'Raise --trials.'}")

        log.info("Making the model of trial %d from its last checkpoint.", best.number)
        finish(order_for(best, orders), sweep.run(best))
        summary = write_summary(sweep, best, output.folder)
        for trial in sweep.trials:
            sweep.run(trial).prune()
        output.publish(sweep.run(best))
    log.info("Each trial's metrics and curves are in %s", folder)
    return summary
