"""On a real Spark, with two executors in processes of their own."""

import datetime
import gzip
import json
import os
import signal
import subprocess
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import pytest
from conftest import converted, starts_of, watched_spark
from support import COMMAND, write_set

pyspark = pytest.importorskip("pyspark")

TWO_EXECUTORS = {
    "spark.cores.max": "2",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
}
ALL_TYPES = {
    "bool": ("true", True),
    "int8": ("-128", -128),
    "int16": ("-32768", -32768),
    "int32": ("-2147483648", -(2**31)),
    "int64": ("-9223372036854775808", -(2**63)),
    "uint8": ("255", 255),
    "uint16": ("65535", 65535),
    "uint32": ("4294967295", 2**32 - 1),
    "uint64": ("18446744073709551615", Decimal(2**64 - 1)),
    "float32": ("1.5", 1.5),
    "float64": ("0.1", 0.1),
    "date32": ("1582-10-10", datetime.date(1582, 10, 10)),
    "timestamp[s]": ("9999-12-31 23:59:59", datetime.datetime.fromisoformat("9999-12-31T23:59:59")),
    "timestamp[ms,Europe/Oslo]": (
        "1969-12-31 23:59:59.999+01",
        datetime.datetime(1969, 12, 31, 22, 59, 59, 999000, datetime.timezone.utc),
    ),
    "duration[s]": ("99999999 days 23:59:59", datetime.timedelta(99999999, 86399)),
    "decimal32(9,2)": ("-1234567.89", Decimal("-1234567.89")),
    "decimal64(18,0)": ("9" * 18, Decimal("9" * 18)),
    "decimal128(38,10)": (f"-{'9' * 28}.{'9' * 10}", Decimal(f"-{'9' * 28}.{'9' * 10}")),
    "utf8": ('"Å, ""x""\n日本"', 'Å, "x"\n日本'),
    "binary": ("bytes", b"bytes"),
}
# UnsafeRow refuses these.
MORE_TYPES = {
    "timestamp[ns]": ("1970-01-01 00:00:01.000000001", 1_000_000_001),
    "duration[ns]": ("0 days 00:00:00.000000007", 7),
    "decimal32(3,-2)": ("99900", Decimal(99900)),
    "decimal64(2,5)": ("0.00012", Decimal("0.00012")),
}


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with watched_spark(
        "local-cluster[2,1,1024]", tmp_path_factory.mktemp("spark"), TWO_EXECUTORS
    ) as session:
        yield session


def load(spark, path, **options):
    return (
        spark.read.format("colfeed")
        .options(**options)
        .load(path if type(path) is list else str(path))
    )


def assert_same_rows(frame, expected):
    table = frame.toArrow()
    assert table.num_rows == expected.num_rows
    assert table.cast(expected.schema).equals(expected)


def typed_file(write, types):
    names = [f"c{index}" for index in range(len(types))]
    rows = [names, [text for text, _ in types.values()], [""] * len(types)]
    path = write("".join(",".join(row) + "\n" for row in [*rows, rows[1]]))
    values = dict(zip(names, (value for _, value in types.values()), strict=True))
    option = ",".join(f"{name}={type}" for name, type in zip(names, types, strict=True))
    return path, option, [values, dict.fromkeys(names), values]


@pytest.mark.parametrize("name", ["reviews", "orders"])
def test_two_executors_give_the_rows_of_one_process(spark, tmp_path, name):
    path = write_set(name, tmp_path / "set.csv", 8)
    frame = load(spark, path, parts=7)
    assert frame.rdd.getNumPartitions() == 7
    assert_same_rows(frame, converted(path))
    assert sum(str(path) in start["arguments"] for start in starts_of(spark, "plan")) == 1
    servers = starts_of(spark, "serve")
    assert len({start["folder"] for start in servers}) == 2
    assert all(start["arguments"] == ["serve", "--threads=1", "--device=cpu"] for start in servers)


def test_a_folder_is_one_table(spark, write, tmp_path):
    files = [
        write("id,km\n1,2\n2,3\n", "trips/-a.csv"),
        write(gzip.compress(b"km;id;note\n4;3;x\n"), "trips/b.csv.gz"),
        write("id,km\n4,0.5\n", "trips/c $(touch x); 'd'.csv"),
    ]
    empty = {"empty.csv": "", "blank.csv": "\ufeff\r\n", "empty.csv.gz": gzip.compress(b"")}
    for name, contents in {"_SUCCESS": "?", ".a.crc": "?", **empty}.items():
        write(contents, f"trips/{name}")
    expected = converted(*files)
    assert expected["km"].to_pylist() == [2, 3, 4, 0.5]
    assert_same_rows(load(spark, tmp_path / "trips", parts=2), expected)
    assert_same_rows(load(spark, f"file://{tmp_path}/tri*/*"), expected)
    assert_same_rows(load(spark, [str(file) for file in files]), expected)

    write("id,km\n5,6\n", "trips/year=2024/e.csv")
    with pytest.raises(Exception, match="year=2024 is a folder: set recursiveFileLookup"):
        load(spark, tmp_path / "trips")
    assert load(spark, tmp_path / "trips", recursiveFileLookup=True).count() == 5


def test_globs_choose_each_file_once(spark, write, tmp_path):
    for number, name in enumerate(["a.csv", "b.csv", "c.txt", "x/y/d.csv"]):
        write(f"n\n{number}\n", name)
    assert load(spark, f"{tmp_path}/{{a,c,a}}.*").collect() == [(0,), (2,)]
    assert load(spark, f"{tmp_path}/[^a].*").collect() == [(1,), (2,)]
    frame = load(spark, tmp_path, recursiveFileLookup=True, pathGlobFilter="*.csv")
    assert frame.collect() == [(0,), (1,), (3,)]
    with pytest.raises(Exception, match="use recursiveFileLookup and pathGlobFilter"):
        load(spark, f"{tmp_path}/**/*.csv")


def test_sql_makes_a_view(spark, write):
    path = write("a,b\n1,x\n")
    source = f"made USING colfeed OPTIONS (path '{path}', escape '')"
    with pytest.raises(Exception, match="use CREATE TEMP VIEW"):
        spark.sql(f"CREATE TABLE {source}")
    spark.sql(f"CREATE TEMP VIEW {source}")
    assert spark.sql("SELECT b, a FROM made").collect() == [("x", 1)]


def test_options_reach_colfeed_as_text(spark, write, tmp_path):
    null = f"$(touch {tmp_path}/made); `x`"
    path = write(f"Title\n1-'a-b'-'{null}'-01/02/2024\n2-c-3,5-03/04/2024\n")
    frame = load(
        spark,
        path,
        sep="-",
        quote="'",
        skipRows=1,
        header=False,
        names="id,--help,km,day",
        columns="day,km,--help",
        nullValue=null,
        dateFormat="%m/%d/%Y",
        inferSchema=True,
    )
    assert frame.toArrow().to_pylist() == [
        {"day": datetime.date(2024, 1, 2), "km": None, "--help": "a-b"},
        {"day": datetime.date(2024, 3, 4), "km": 3.5, "--help": "c"},
    ]
    assert not (tmp_path / "made").exists()


def test_every_type_keeps_its_values(spark, write):
    path, types, rows = typed_file(write, ALL_TYPES | MORE_TYPES)
    frame = load(spark, path, types=types)
    assert frame.toArrow().to_pylist() == rows
    again = spark.read.format("colfeed").schema(frame.schema).load(str(path))
    assert again.toArrow().to_pylist() == rows


def test_a_given_schema_is_matched_by_name_or_without_a_header_by_position(spark, write):
    reader = spark.read.format("colfeed").schema("zip string, id int")
    assert reader.load(str(write("id,km,zip\n1,2,10115\n"))).collect() == [("10115", 1)]
    with pytest.raises(Exception, match="Without one, set header=False"):
        reader.load(str(write("7,8\n"))).collect()
    assert reader.option("header", False).load(str(write("7,8,9\n"))).collect() == [("7", 8)]


def test_a_field_that_was_renamed_is_found_by_its_new_name(spark, write):
    frame = load(spark, write("id,ID,x,X\n1,2,3,4\n")).withColumnsRenamed({"id": "k", "X_2": "m"})
    reader = spark.read.format("colfeed").schema(frame.schema)
    assert reader.load(str(write("id,ID,x,X,k,m\n1,2,3,4,5,6\n"))).collect() == [(5, 2, 3, 6)]


def test_a_time_without_a_zone_is_in_utc_only_if_that_is_said(spark, write):
    def seconds(text, **options):
        reader = spark.read.format("colfeed").schema("t timestamp").options(**options)
        return reader.load(str(write(f"t\n{text}\n"))).selectExpr("unix_seconds(t)").head()[0]

    assert seconds("1970-01-01 03:00+02") == seconds("1970-01-01 01:00", timeZone="UTC") == 3600
    with pytest.raises(Exception, match="Set timeZone=UTC, or read it as timestamp_ntz"):
        seconds("1970-01-01 01:00")


def test_names_that_differ_only_in_case_stay_apart(spark, write):
    frame = load(spark, write("id,ID,id_2,a.b\n1,2,3,4\n"))
    assert frame.columns == ["id", "ID_3", "id_2", "a.b"]
    assert frame.select("id", "ID_3", "`a.b`").collect() == [(1, 2, 4)]


def test_a_header_alone_is_an_empty_frame(spark, write):
    frame = load(spark, write("a,b\n"), parts=3)
    assert (frame.columns, frame.collect()) == (["a", "b"], [])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "data.csv: line 3: the row has 1 field, but the table has 2 columns"),
        ({"delimeter": ";"}, "unknown option 'delimeter'"),
        ({"header": "yes"}, "the option header must be true or false"),
        ({"timeZone": "Europe/Oslo"}, "timeZone can only be UTC"),
        ({"inferSchema": False, "types": "a=int8"}, "give types or inferSchema=False"),
        ({"parts": "many"}, "It must be a whole number"),
    ],
)
def test_load_shows_what_is_wrong(spark, write, options, message):
    with pytest.raises(Exception, match=message):
        load(spark, write("a,b\n1,2\n3\n4,5\n"), **options)


def test_a_failing_task_shows_the_message_of_colfeed(spark, write):
    frame = load(spark, write("a,b\n1,2\n"))
    write("a,b\n1,2\n3,4\n")
    with pytest.raises(Exception, match=r"data\.csv: it has changed since the plan was made"):
        frame.collect()


def test_a_killed_process_fails_the_task_and_the_next_job_has_every_row(spark, write):
    # The part is far more than the pipes between colfeed and this function hold.
    frame = load(spark, write("a\n" + "1\n" * 30_000_000), parts=1)
    starts = spark.starts

    def kill_colfeed(batches):
        yield next(batches)
        for start in map(json.loads, starts.read_text().splitlines()):
            with suppress(OSError):
                if "serve" in Path(f"/proc/{start['pid']}/cmdline").read_text():
                    os.kill(start["pid"], signal.SIGKILL)
        yield from batches

    with pytest.raises(Exception, match="colfeed was ended by signal 9"):
        frame.mapInArrow(kill_colfeed, frame.schema).count()
    assert frame.count() == 30_000_000


def test_a_job_that_stops_early_leaves_the_next_one_whole(spark, write):
    frame = load(spark, write("a\n" + "1\n" * 5_000_000), parts=2)
    assert frame.take(2) == [(1,), (1,)]
    assert frame.count() == 5_000_000


def test_spark_decodes_the_stream_of_unsafe_rows(spark, write, tmp_path):
    path, types, rows = typed_file(write, ALL_TYPES)
    stream = tmp_path / "rows.bin"
    subprocess.run([*COMMAND, "to-rows", path, stream, "--stream", "--types", types], check=True)

    java, schema = spark._jvm, load(spark, path, types=types)._jdf.schema()
    execution = java.org.apache.spark.sql.execution
    serializer = execution.UnsafeRowSerializer(len(ALL_TYPES), None).newInstance()
    pairs = serializer.deserializeStream(
        java.java.io.FileInputStream(str(stream))
    ).asKeyValueIterator()
    decoded = java.java.util.ArrayList()
    while pairs.hasNext():
        decoded.add(pairs.next()._2().copy())
    context = java.org.apache.spark.api.java.JavaSparkContext.fromSparkContext(spark._jsc.sc())
    made = spark._jsparkSession.internalCreateDataFrame(
        context.parallelize(decoded).rdd(), schema, False
    )
    table = pyspark.sql.DataFrame(made, spark).toArrow()
    assert table.to_pylist() == rows
