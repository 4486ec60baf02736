"""Races with MLlib's FPGrowth in one Spark application: fit, then itemsets and rules into a noop sink."""

import statistics
import time
from collections.abc import Iterator

from pyspark.ml.fpm import FPGrowth
from pyspark.sql import DataFrame

from assoc_spark import Apriori
from benchmarks.harness import (
    PUBLIC_SETS,
    QUEST_SUPPORT,
    Bench,
    Row,
    agree,
    answer,
    clock,
    digest,
    drain,
    drained,
)

_PATIENCE = 45  # seconds of FPGrowth at one setting, after which it is not repeated


def public_sets(bench: Bench) -> Iterator[Row]:
    for name, support, confidence in PUBLIC_SETS:
        work = f"{name.partition('.')[0]} at {support:g}"
        yield _race(
            bench, work, bench.public(name), (1, 2, 4, 8, 16), minSupport=support, minConfidence=confidence
        )


def quest_million(bench: Bench) -> Iterator[Row]:
    """FPGrowth takes many minutes, so it gets only the partitions that suit it on the smaller Quest set."""
    baskets = bench.spark.read.parquet(bench.quest(1_000_000))
    yield _race(bench, "Quest, 1 million baskets", baskets, (1,), minSupport=QUEST_SUPPORT, minConfidence=0.5)


def _race(bench: Bench, work: str, baskets: DataFrame, partitions: tuple[int, ...], **shared: float) -> Row:
    ours = Apriori(maxConsequentSize=1, **shared)
    found = answer(ours.fit(baskets))

    def theirs(tasks: int, check: bool = False) -> float:
        started = time.perf_counter()
        model = FPGrowth(numPartitions=tasks, **shared).fit(baskets)
        itemsets = model.freqItemsets.cache()  # or it would mine again for its rules
        drain(itemsets, model.associationRules)
        elapsed = time.perf_counter() - started
        if check:
            agree(work, found, answer(model))
        itemsets.unpersist()
        return elapsed

    runs: dict[int, list[float]] = {}
    for tasks in partitions:
        runs[tasks] = [theirs(tasks, check=not runs)]
        best = min(runs, key=runs.__getitem__)
        if runs[tasks][0] > 2 * runs[best][0]:  # on sparse data, more only get slower still
            break
    # Only now, so that both sides are timed in a JVM that has been at work for as long.
    [seconds] = bench.medians(lambda: drained(ours.fit(baskets)), warm_ups=5)
    while len(runs[best]) < bench.repeats and sum(runs[best]) < _PATIENCE:
        runs[best].append(theirs(best))
    note = f"{found[0][0]:,} itemsets, {found[1][0]:,} rules"
    return Row(work, seconds, f"FPGrowth, `numPartitions={best}`", statistics.median(runs[best]), True, note)


def transform(bench: Bench) -> Iterator[Row]:
    baskets, shared = bench.public("retail.dat"), {"minSupport": 0.0005, "minConfidence": 0.3}
    ours, theirs = Apriori(maxConsequentSize=1, **shared).fit(baskets), FPGrowth(**shared).fit(baskets)
    theirs.associationRules.cache().count()
    agree("transform", *(digest(model.transform(baskets), "items", "prediction") for model in (ours, theirs)))
    [seconds] = bench.medians(lambda: drain(ours.transform(baskets)))
    their_seconds = clock(lambda: drain(theirs.transform(baskets)))
    note = f"{ours.associationRules.count():,} rules"
    yield Row("`transform` on retail", seconds, "FPGrowth's, rules cached", their_seconds, True, note)
