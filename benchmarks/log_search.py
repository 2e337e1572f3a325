"""Reading 1 GB of logs: for a word that is not there, and for the newest lines."""

import os
import resource
import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.figures import Figure, alternately
from benchmarks.invented_log import GB, MB, write
from integrations import logs

# Each letter's first byte is all over the log, so that no block is ruled out by a letter alone.
ABSENT = ("deadlock", "segfault", "é", "délai", "ошибка")


def _search(path: Path, query: str, limit: int = 20) -> None:
    found = logs.search(logs.LogSource.model_validate({"files": str(path)}), query=query, limit=limit)
    assert len(found.entries) == (0 if query else limit), query
    assert not found.left_out, found.left_out


def _grep(path: Path, word: str) -> None:
    env = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"}  # in which É is é
    assert subprocess.run(["grep", "-ciF", word, path], env=env, capture_output=True).stdout == b"0\n"


def _more_memory(path: Path) -> float:
    """Megabytes by which searching raises this process's peak."""
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    _search(path, ABSENT[0])
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def _in_a_new_process(path: Path) -> float:
    with ProcessPoolExecutor(1) as process:
        return process.submit(_more_memory, path).result()


def measure() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        small, tenth, large = (write(Path(folder, f"{size}.log"), size) for size in (MB, GB // 10, GB))
        # First, while this process has no freed memory for its children to use.
        less, more = map(_in_a_new_process, (tenth, large))
        yield Figure("More memory to search 1 GB", more, "MB", target=100)
        yield Figure("More memory to search 100 MB", less, "MB")
        for word in ABSENT:
            ours, grep = alternately(partial(_search, large, word), partial(_grep, large, word), rounds=5)
            yield Figure(f"Searching 1 GB for “{word}”", ours, "s", grep, "grep -ciF", 3)
        less, more = alternately(*(partial(_search, path, ABSENT[0]) for path in (tenth, large)), rounds=5)
        yield Figure("Searching 1 GB, for each GB", more, "s", less * 10, "100 MB", 1.2)
        less, more = alternately(*(partial(_search, path, "", 100) for path in (small, large)), rounds=21)
        yield Figure("Newest 100 lines of 1 GB", more * 1000, "ms", less * 1000, "1 MB", 2)
