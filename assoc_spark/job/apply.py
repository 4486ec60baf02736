"""The commands that put a stored model to work: `score`, `evaluate` and `report`."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from assoc_spark.baskets import with_names
from assoc_spark.core.errors import InputError
from assoc_spark.core.measures import measure
from assoc_spark.core.options import option
from assoc_spark.job.inputs import Job, load_model
from assoc_spark.job.settings import Settings
from assoc_spark.job.show import SHOWN, show_rules
from assoc_spark.model import AprioriModel
from assoc_spark.persistence import versions

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScoreOptions:
    k: int = option(5, "How many items to recommend for a basket.")


@dataclass(frozen=True)
class ReportOptions:
    output: str | None = option(None, "The HTML file to write.", metavar="FILE")


def score(spark: SparkSession, settings: Settings, result: str, source: str) -> None:
    model, job = _open(spark, settings, result, source, keep_keys=True)
    baskets = job.baskets.frame.drop(*job.baskets.count_columns)
    scores = model.recommend(model.transform(baskets), settings[ScoreOptions].k)
    job.require_baskets(not baskets.isEmpty())
    if model._names is not None:
        scores = scores.withColumn("recommended", F.col("recommendations.item"))
        scores = _named(model, scores, ["items", "prediction", "recommended"]).drop("recommended")
    job.publish({"scores": scores}, _summary("scores", model, job.notes(None)), "scores")


def evaluate(spark: SparkSession, settings: Settings, result: str, source: str) -> None:
    model, job = _open(spark, settings, result, source)
    table, recounted, holds = model._evaluation(job.baskets.frame, *job.baskets.count_columns)
    notes = job.notes(recounted.row_counts)
    job.require_baskets(recounted.baskets > 0)
    figures = {"numBaskets": recounted.baskets, "numRules": len(holds), "numHolding": int(holds.sum())}
    logger.info("{numHolding:,} of {numRules:,} rules hold in these {numBaskets:,} baskets".format(**figures))
    summary = _summary("evaluation", model, notes) | figures | {"rows": {"evaluation": len(holds)}}
    job.publish({"evaluation": _named(model, table, ["antecedent", "consequent"])}, summary, "evaluation")

    rules = model._rules()
    before = rules.counts(model._mined.lattice)
    failed = np.flatnonzero(~holds)
    failed = failed[np.argsort(-before.both[failed], kind="stable")[:SHOWN]]
    sides = {"": before.take(failed), "new ": recounted.counts.take(failed)}
    columns = {
        when + name: measure(name, counts)
        for name in ("confidence", "lift")
        for when, counts in sides.items()
    }
    show_rules("The most frequent rules that no longer hold", model, rules.take(failed), columns)


def report(spark: SparkSession, settings: Settings, result: str) -> None:
    output = settings[ReportOptions].output
    if not output:
        raise InputError("Give `output`, the HTML file to write.")
    load_model(spark, settings, result).report(settings.dated(output))
    logger.info(f"wrote {settings.dated(output)}")


def _open(
    spark: SparkSession, settings: Settings, result: str, source: str, **how: Any
) -> tuple[AprioriModel, Job]:
    model = load_model(spark, settings, result)
    how |= {"group_cols": model.getGroupCols(), "recipe": model._notes.get("recipe")}
    return model, Job.open(spark, settings, source, [settings.dated(result)], **how)


def _named(model: AprioriModel, frame: DataFrame, columns: list[str]) -> DataFrame:
    return (
        frame
        if model._names is None
        else with_names(frame, model._spark.createDataFrame(model._names), columns, fetch_all=True)
    )


def _summary(kind: str, model: AprioriModel, notes: dict[str, Any]) -> dict[str, Any]:
    used = {"uid": model.uid, "run": model._notes.get("run"), "settings": model._given()}
    return {"kind": kind, "model": used, **notes, "versions": versions(model._spark)}
