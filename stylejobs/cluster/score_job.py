"""The batch job, from a user's options to a file of results."""

import logging
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from tqdm import tqdm

from stylejobs.batch.items import Collection
from stylejobs.batch.results import Results
from stylejobs.cluster.private import ray_session
from stylejobs.documents.sentences import Unit
from stylejobs.errors import InputError
from stylejobs.model.calibration import OperatingPoint
from stylejobs.model.fetch import folder_of
from stylejobs.model.folder import model_digest, open_in_torch, open_model, scoring_files
from stylejobs.model.fusion import Verdict
from stylejobs.scoring.detection import Detection
from stylejobs.storage import Place

if TYPE_CHECKING:
    from stylejobs.cluster.hardware import Device

log = logging.getLogger(__name__)


def run_scoring(
    model: str,
    source: Path,
    target: Path,
    point: OperatingPoint,
    *,
    unit: Unit | None,
    workers: int | None,
    device: "Device",
    overwrite: bool,
) -> Results:
    results, folder = Results(target), folder_of(model).resolve()
    manifest = open_model(folder)[2]  # A damaged model fails here, and not in every worker.
    task = manifest.task
    if unit and task == "verify":
        raise InputError("This model verifies authorship, and reads texts whole. Leave out --unit.")
    collection = Collection.find(source, task, results.file)
    if collection.ignored:
        log.info("Leaving out %d files that are neither documents nor records.", collection.ignored)
    job = {
        "model": (sha256 := model_digest(folder)),
        "input": collection.stamp(),
        "operating point": point,
        "unit": unit,
        "release": version("stylejobs"),
    }
    with results.open(job, overwrite=overwrite):
        if results.finished:
            log.info("This job had already finished.")
            return results
        if results.rows:
            log.info("Continuing after %d rows.", results.rows)
        with ray_session():
            from stylejobs.cluster.hardware import Reminder, choose_replicas
            from stylejobs.cluster.nodes import possible_nodes
            from stylejobs.cluster.parcel import Parcel
            from stylejobs.cluster.score import scored_chunks

            pool = choose_replicas(nodes := possible_nodes(), device, workers)
            if pool.gpu:
                open_in_torch(folder, manifest)
            Reminder(replace(pool, least=1)).tick()
            files = {PurePosixPath(f.name): Place.of(f).content() for f in scoring_files(folder)}
            sent = Parcel.of("model", files) if len(nodes) > 1 else folder
            with tqdm(initial=results.rows, unit=" rows", mininterval=5) as bar:
                for lines in scored_chunks(
                    sent, sha256, collection, results.rows, point, unit, pool
                ):
                    results.append(lines)
                    bar.update(len(lines))
        results.finish(Detection if task == "change" else Verdict)
    return results
