"""python -m assoc_spark is the command line."""

from assoc_spark.job.cli import main

main(prog_name="assoc-spark")
