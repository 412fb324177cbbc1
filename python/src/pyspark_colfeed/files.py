"""The files that a path stands for, by the rules of Spark's own readers."""

import codecs
import fnmatch
import glob
import gzip
import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from colfeed.command import ColfeedError, wrong_call
from pyspark_colfeed.options import Options

# The gzip of nothing is shorter than this, with a file's name in it too.
MOST_EMPTY_BYTES = 512


def list_files(options: Options) -> list[Path]:
    given = json.loads(options.get("paths", "[]"))
    if "path" in options:
        given.append(options["path"])
    if not given:
        raise wrong_call("give load() a file or a folder")
    is_recursive = options.is_set("recursive-file-lookup")
    files = [file for each in given for path in _matches(each) for file in _in(path, is_recursive)]
    patterns = _for_python(options.get("path-glob-filter", "*"))
    files = [file for file in files if any(fnmatch.fnmatch(file.name, each) for each in patterns)]
    if not files:
        raise ColfeedError(f"there is no file to read in {', '.join(given)}", "FileError")
    return files


def _matches(given: str) -> list[Path]:
    if local := re.fullmatch(r"file:(?://(?:localhost)?)?(/(?!/).*)", given):
        given = local[1] if os.path.exists(local[1]) else unquote(local[1])
    elif re.match(r"[a-zA-Z][\w+.-]*:/", given):
        raise wrong_call(f"{given}: colfeed reads only paths that every machine has mounted")
    if os.path.exists(given):
        return [Path(given).absolute()]
    if "**" in given:
        # To Spark it is one folder, and to a shell any number.
        raise wrong_call(f"{given}: in place of **, use recursiveFileLookup and pathGlobFilter")
    found = {match for pattern in _for_python(given) for match in glob.glob(pattern)}
    matches = [Path(match).absolute() for match in sorted(found)]
    if not matches:
        raise ColfeedError(f"{given}: no such file or directory", "FileError")
    return [match for match in matches if not _is_passed_over(match)]


def _for_python(pattern: str) -> list[str]:
    """Python's globs have no `{a,b}`, and write `[^a]` as `[!a]`."""
    braces = re.search(r"\{([^{}]*)\}", pattern)
    if not braces:
        return [pattern.replace("[^", "[!")]
    before, after = pattern[: braces.start()], pattern[braces.end() :]
    choices = braces[1].split(",")
    return [each for choice in choices for each in _for_python(before + choice + after)]


def _is_passed_over(path: Path) -> bool:
    """Such as _SUCCESS, a checksum, or what an empty partition leaves."""
    is_hidden = path.name.startswith(".") or (path.name.startswith("_") and "=" not in path.name)
    return is_hidden or (path.is_file() and _is_empty(path))


def _is_empty(file: Path) -> bool:
    if file.stat().st_size > MOST_EMPTY_BYTES:
        return False
    contents = file.read_bytes()
    with suppress(OSError, EOFError, zlib.error):
        contents = gzip.decompress(contents)
    return not contents.removeprefix(codecs.BOM_UTF8).strip()


def _in(path: Path, is_recursive: bool) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for entry in sorted(path.iterdir()):
        if _is_passed_over(entry):
            continue
        if entry.is_dir() and not is_recursive:
            remedy = "set recursiveFileLookup to read it too; folder names do not become columns"
            raise wrong_call(f"{entry} is a folder: {remedy}")
        yield from _in(entry, is_recursive)
