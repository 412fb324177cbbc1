"""What the benchmarks and the tests share: this checkout's command, its CSV sets, and Spark."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

ROOT = Path(__file__).resolve().parents[2]
COMMAND = ["node", str(ROOT / "dist/cli/main.js")]


def use_checkout() -> None:
    os.environ["COLFEED_COMMAND"] = shlex.join(COMMAND)


def write_set(name: str, path: Path, mib: int) -> Path:
    script = "(await import('./build/bench/sets.js')).writeSet(JSON.parse(process.argv[1]))"
    request = json.dumps({"name": name, "path": str(path), "mib": mib})
    subprocess.run(["node", "--input-type=module", "-e", script, request], cwd=ROOT, check=True)
    return path


def start_spark(master: str, folder: Path, settings: dict[str, str]) -> "SparkSession":
    """It listens on loopback only, and writes only in `folder`."""
    import pyspark
    from pyspark.sql import SparkSession

    home = folder / "spark"
    home.mkdir()
    # A worker keeps its files in Spark's home.
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__file__).parent / name)
    os.environ.update(
        SPARK_HOME=str(home),
        SPARK_SCALA_VERSION="2.13",
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="127.0.0.1",
        PYSPARK_PYTHON=sys.executable,
    )
    builder = SparkSession.builder.master(master)
    for name, value in {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.master.rest.enabled": "false",
        "spark.local.dir": str(folder),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.session.timeZone": "UTC",
        **settings,
    }.items():
        builder = builder.config(name, value)
    return builder.getOrCreate()
