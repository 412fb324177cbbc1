"""Spark's options as colfeed's arguments."""

import re
from collections.abc import Mapping

from colfeed.command import wrong_call

VALUE_FLAGS = (
    *("delimiter", "quote", "escape", "comment", "encoding", "skip-rows", "header-rows"),
    *("names", "columns", "types", "null-values", "true-values", "false-values"),
    *("decimal", "thousands", "date-format", "bad-rows"),
)
SWITCHES = ("header", "skip-spaces")
# An empty value means none.
FLAGS_FOR_NONE = {
    "quote": ["--no-quote"],
    "thousands": ["--no-thousands"],
    "escape": [],
    "comment": [],
}
# For the driver's process and for each task's.
TASK_FLAGS = ("memory-limit",)
OWN_OPTIONS = ("path", "paths", "parts", "plan-device")
FILE_OPTIONS = ("recursive-file-lookup", "path-glob-filter")
# What Spark's own CSV reader is told. colfeed always allows line breaks in quotes.
SPARK_OPTIONS = ("sep", "null-value", "infer-schema", "multi-line", "time-zone")
ALL_OPTIONS = (*VALUE_FLAGS, *SWITCHES, *TASK_FLAGS, *OWN_OPTIONS, *FILE_OPTIONS, *SPARK_OPTIONS)


def csv_line(*values: str) -> str:
    return ",".join('"' + value.replace('"', '""') + '"' for value in values)


class Options(dict[str, str]):
    """By colfeed's spelling of each name. Spark has put them in lower case."""

    def __init__(self, given: Mapping[str, str]) -> None:
        # Only CREATE TABLE adds this, and Spark passes no options when such a table is read.
        if "owner" in given:
            raise wrong_call("Spark keeps no table of a Python source: use CREATE TEMP VIEW")
        names = {name.replace("-", ""): name for name in ALL_OPTIONS}
        for key, value in given.items():
            name = names.get(key.lower().replace("_", "").replace("-", ""))
            if name is None:
                known = re.sub(r"-(\w)", lambda match: match[1].upper(), ", ".join(ALL_OPTIONS))
                raise wrong_call(f"unknown option {key!r}: use {known}")
            self[name] = value

    def is_set(self, name: str, default: bool = False) -> bool:
        value = self.get(name, str(default)).lower()
        if value not in ("true", "false"):
            raise wrong_call(f"the option {name} must be true or false, not {self[name]!r}")
        return value == "true"

    def for_plan(self) -> list[str]:
        flags = [f"--device={self.get('plan-device', 'auto')}", *self.for_tasks()]
        if "sep" in self:
            flags.append(f"--delimiter={self['sep']}")
        if "null-value" in self:
            flags.append(f"--null-values={csv_line(self['null-value'])}")
        for name, value in self.items():
            if name in SWITCHES:
                flags.append(f"--{name}" if self.is_set(name) else f"--no-{name}")
            elif name in FLAGS_FOR_NONE and value == "":
                flags += FLAGS_FOR_NONE[name]
            elif name in VALUE_FLAGS:
                flags.append(f"--{name}={value}")
        return flags

    def for_tasks(self) -> list[str]:
        return [f"--{name}={self[name]}" for name in TASK_FLAGS if name in self]
