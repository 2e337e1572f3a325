"""Each list, with 1,000,000 audit entries and 100,000 incidents, against the same list with 1,000 of each.

A process serves each size, through every middleware, and the two take turns. A list's figure is that of its worst
filter and reader.
"""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from benchmarks import throwaway
from benchmarks.figures import Figure, alternately
from benchmarks.servers import Postgres

SMALL, LARGE = (1_000, 1_000), (1_000_000, 100_000)  # entries and incidents
RETIMED = 3  # of a list's questions, those that seemed the worst
UNINDEXED = ("admin", "/api/v1/audit/?q=nowhere")

Question = tuple[str, str]


def _fill(folder: Path, url: str, entries: int, incidents: int) -> dict[str, list[Question]]:
    throwaway.set_up(folder, url, SECONDER_API_REQUESTS_PER_MINUTE="0")
    from benchmarks import history, questions

    with history.loading():
        history.fill_audit_log(entries)
        history.fill_catalog(incidents)
    return {path: questions.about(path) for path in questions.LISTS}


@cache
def _client(reader: str) -> Client:
    from benchmarks import questions

    return questions.client(reader)


def _get(reader: str, url: str) -> None:
    status = _client(reader).get(url).status_code
    assert status == 200, f"{url} answered {status} to the {reader}"


def _count_queries(reader: str, url: str) -> int:
    with CaptureQueriesContext(connection) as queries:
        _get(reader, url)
    return sum("SELECT" in query["sql"] for query in queries)  # now and then, a token's use is written too


def _time(database: str, servers: list[ProcessPoolExecutor], question: Question, rounds: int) -> Figure:
    def ask(server: ProcessPoolExecutor) -> None:
        server.submit(_get, *question).result()

    small, large = alternately(*(partial(ask, server) for server in servers), rounds=rounds, warm_up=0)
    (reader, url), target = question, None if question == UNINDEXED else 3
    return Figure(f"{database}, {reader}, {url}", large * 1000, "ms", small * 1000, "at 1,000", target)


def _compare(database: str, urls: tuple[str, str]) -> Iterator[Figure]:
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1) as small,
        ProcessPoolExecutor(1) as large,
    ):
        servers = [small, large]
        filling = [
            server.submit(_fill, Path(folder, str(size[0])), url, *size)
            for server, url, size in zip(servers, urls, (SMALL, LARGE), strict=True)
        ]
        lists, _ = (job.result() for job in filling)
        extra = 0
        for questions in lists.values():
            for question in questions:  # which also warms both up
                few, many = (
                    job.result() for job in [one.submit(_count_queries, *question) for one in servers]
                )
                extra = max(extra, many - few)
            seeming = sorted(questions, key=lambda question: -_time(database, servers, question, 1).score)
            timed = (_time(database, servers, question, 9) for question in seeming[:RETIMED])
            yield max(timed, key=lambda figure: figure.score)
        yield _time(database, servers, UNINDEXED, 3)
        count = sum(map(len, lists.values()))
        yield Figure(f"{database}, the most that any of {count} requests adds", extra, "queries", target=0)


def measure() -> Iterator[Figure]:
    yield from _compare("SQLite", ("", ""))
    with Postgres() as server:
        yield from _compare("PostgreSQL", (server.database(), server.database()))
