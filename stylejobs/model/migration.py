"""Bringing an older model's manifest to today's format, as it is read. No file is changed."""

from math import log
from typing import Any


def migrated(manifest: dict[str, Any], version: int) -> dict[str, Any]:
    if version == 1 and manifest.get("task") == "change":
        return manifest | _detector_1(manifest) | {"format_version": 2}
    return manifest


def _detector_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """`benchmark` stays as it was, and `cautious` loses the calibration data's share of changes.

    A document is then flagged where its mean likelihood ratio is one that flagged a boundary.
    """
    old = manifest["calibration"]
    counts = manifest.get("calibrated_on") or manifest["training"]["origin"]["data"]
    counts = [count for count in counts if count["part"] == "held_out"]
    changes = sum(count["changes"] for count in counts)
    others = sum(count["paragraphs"] - count["documents"] for count in counts) - changes
    odds, cautious = (changes + 1) / (others + 1), old["thresholds"]["cautious"]
    return {
        "unit": "paragraph",
        "classifier": "tanh",
        "stylometry": False,
        "calibration": {
            "weights": {
                point: {"classifier": old["slope"], "intercept": old["intercept"] - prior}
                for point, prior in [("benchmark", 0), ("cautious", log(odds))]
            },
            "thresholds": old["thresholds"] | {"cautious": 0.5},
            "document_slope": 1,
            "document_intercept": 0,
            "document_threshold": max(0.5, cautious / (cautious + (1 - cautious) * odds)),
            "same_author_similarity": 1,
        },
        "validation": {
            corpus: {"benchmark": scores["benchmark"]}
            for corpus, scores in manifest["validation"].items()
        },
    }
