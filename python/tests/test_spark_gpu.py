"""Spark assigns a GPU that does not exist, which shows that the task asks for that one."""

import json

import pytest
from conftest import starts_of, watched_spark

pytest.importorskip("pyspark")


def test_a_task_uses_the_gpu_that_spark_assigned(tmp_path, write):
    gpus = [{"id": {"componentName": "spark.worker", "resourceName": "gpu"}, "addresses": ["77"]}]
    settings = {
        "spark.cores.max": "1",
        "spark.worker.resourcesFile": str(write(json.dumps(gpus), "gpus.json")),
        **{f"spark.{who}.resource.gpu.amount": "1" for who in ("worker", "executor", "task")},
    }
    path = write("a\n1\n")
    with watched_spark("local-cluster[1,1,1024]", tmp_path, settings) as spark:
        frame = spark.read.format("colfeed").load(str(path))
        with pytest.raises(Exception, match="colfeed: cannot use cuda"):
            frame.collect()
        task = starts_of(spark, "serve")[-1]
    assert task["gpus"] == "77"
    assert "--device=cuda" in task["arguments"]
