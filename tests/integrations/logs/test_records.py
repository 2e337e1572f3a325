import json
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from integrations.logs import LogSource, search, summarize
from integrations.logs.reading import Entry
from tests.integrations.logs.samples import DOTNET, JAVA, PYTHON, TRACES, at, line, numbered, texts
from tests.support.postgres import Postgres
from tests.support.programs import need

pytestmark = pytest.mark.usefixtures("tiny_blocks")
traces = pytest.mark.parametrize("trace", TRACES.values(), ids=TRACES)


def cri(second, text, stream="stdout", tag="F"):
    return f"{at(second):%Y-%m-%dT%H:%M:%S}.000000001Z {stream} {tag} {text}"


def docker(second, text, stream="stdout", tag="F"):
    fields = {"log": text + "\n" * (tag == "F"), "stream": stream, "time": at(second).isoformat()}
    return json.dumps(fields, separators=(",", ":")).replace("<", "\\u003c")


containers = pytest.mark.parametrize("wrap", [cri, docker])


@traces
def test_a_crash_is_one_record_with_the_time_before_it(write, trace):
    source = write([*numbered(0, 20), trace, *numbered(20, 40)])
    (entry,) = search(source, level="error", since=at(19)).entries
    assert (entry.text, entry.time) == (trace, at(19))


@pytest.mark.parametrize("trace", [PYTHON, JAVA])
def test_a_logged_trace_stays_with_its_line(write, trace):
    record = f"{line(20, 'could not reserve', 'ERROR')}\n{trace}"
    source = write([*numbered(0, 20), record, *numbered(21, 40)])
    assert texts(source, query=trace[-8:]) == texts(source, query="could not") == [record]


@traces
def test_traces_are_whole_in_a_log_with_no_stamps(write, trace):
    source = write(["working"] * 50 + [trace, trace] + ["working"] * 50)
    assert texts(source, level="error") == [trace, trace]
    assert len(texts(source, query="working")) == 100


@traces
def test_a_trace_in_syslog_is_joined_by_its_process(write, trace):
    other = "Mar  5 10:20:30 web1 cron[2]: tick"
    crash = [
        f"Mar  5 10:20:30 web1 shop[7]: {each}".replace("\t", "#011").rstrip() for each in trace.split("\n")
    ]
    lines = (
        [other] * 9 + [crash[0], other, *crash[1:], "Mar  5 10:20:31 web1 shop[7]: starting"] + [other] * 9
    )
    assert texts(write(lines), level="error") == ["\n".join(crash)]


def test_an_exception_message_may_span_lines(write):
    record = f"{line(0, 'failed', 'ERROR')}\nsql.BadQueryException: near\nselect *\n\tat a.B.c(B.java:1)"
    assert texts(write([record, line(1, "next")]), query="select") == [record]


@pytest.mark.parametrize("opening", ["", line(9, "loaded ")])
def test_a_printed_key_stays_one_record(write, opening):
    key = ["-----BEGIN PRIVATE KEY-----", *["MIIEvQ+/" * 8] * 25, "shortLast==", "-----END PRIVATE KEY-----"]
    record = opening + "\n".join(key)
    assert texts(write([*numbered(0, 9), record, "after"]), query="shortlast") == [record]


def test_a_mention_of_a_key_swallows_nothing(write):
    assert texts(write(["got -----BEGIN", "ERROR disk full"]), level="error") == ["ERROR disk full"]


def test_plain_lines_after_a_stamped_one_stand_alone(write):
    lines = [line(0, "starting"), "one", "two", " INFO padded"]
    assert texts(write(lines)) == lines[::-1]


@containers
@traces
def test_a_container_trace_is_joined_around_the_other_stream(write, wrap, trace):
    lines = [wrap(0, line(0, "tick"))]
    for each in trace.split("\n"):
        lines += [wrap(1, each, "stderr"), wrap(1, line(1, "tick"))]
    (entry,) = search(write(lines), level="error").entries
    assert (entry.text, entry.time.replace(microsecond=0)) == (trace, at(1))


@containers
def test_fragments_are_joined_before_matching(write, wrap):
    filler = [wrap(0, line(0, "tick"))] * 10
    parts = [wrap(1, "the nee", tag="P"), wrap(1, line(1, "noise"), "stderr"), wrap(1, "dle is here")]
    assert texts(write(filler + parts + filler), query="needle") == ["the needle is here"]


@containers
def test_a_last_fragment_is_not_lost(write, wrap):
    assert texts(write([wrap(1, "unfinished", tag="P")])) == ["unfinished"]


@containers
def test_the_wrapper_is_not_searched(write, wrap):
    source = write([wrap(1, 'got "a/b" <nil>'), wrap(2, "\x1b[31mERROR\x1b[0m boom")])
    assert texts(source, query="stdout") == []
    assert texts(source, query='"a/b" <nil>') == ['got "a/b" <nil>']
    assert texts(source, query="error boom") == ["ERROR boom"]


@pytest.mark.parametrize(
    ("program", "script"),
    [
        (sys.executable, "try: {}['a']\nexcept KeyError as e: raise OSError('boom') from e"),
        (sys.executable, "raise ExceptionGroup('both', [OSError(1), KeyError(2)])"),
        ("node", "throw new TypeError('boom', {cause: new Error('inner')})"),
    ],
    ids=["python", "python group", "node"],
)
@pytest.mark.system
def test_a_real_crash_is_one_record(write, tmp_path_factory, program, script):
    path = tmp_path_factory.mktemp("program") / "crash.js"
    path.write_text(script)
    crash = subprocess.run([need(program), path], capture_output=True, text=True).stderr.strip("\n")
    assert texts(write([line(0, "starting"), crash, line(1, "starting")]), level="error") == [crash]


@pytest.mark.system
def test_real_redis_lines_have_times_and_levels(tmp_path):
    log = tmp_path / "redis.log"
    # With nowhere to listen, it warns and exits.
    subprocess.run([need("redis-server"), "--port", "0", "--logfile", log], cwd=tmp_path, timeout=60)
    since = datetime.now(UTC) - timedelta(minutes=5)
    (entry,) = search(LogSource(files=[str(log)]), query="not listen", level="warning", since=since).entries
    assert entry.time <= datetime.now(UTC)


def compose(second, text, stream="stdout"):
    return f"{stream}-1  | {text}"


def stamped(second, text, stream="stdout"):
    return f"{at(second):%Y-%m-%dT%H:%M:%S}.000000000Z {text}"


def pods(second, text, stream="stdout"):
    return f"[pod/{stream}/app] {stamped(second, text)}"


@pytest.mark.parametrize("wrap", [compose, stamped, pods])
@traces
def test_a_trace_is_whole_behind_a_prefix(write, wrap, trace):
    crash = [wrap(1, each) for each in trace.split("\n")]
    ticks = [wrap(1, line(1, "tick"))] * 12
    assert texts(write(ticks + crash + ticks), level="error") == ["\n".join(crash)]


def test_the_level_is_found_behind_a_prefix(write):
    lines = [compose(0, '{"level":"error","ts":1709634030,"msg":"refused"}'), compose(0, line(1, "fine"))]
    assert search(write(lines), level="error").entries == [Entry(lines[0], at(0), "error")]


def test_dotnets_console_entries_are_whole_without_their_indentation(write):
    entry = "fail: Shop.Cart[7]\nNo cart for you\n" + "\n".join(map(str.strip, DOTNET.split("\n")[1:]))
    lines = [each for n in range(20) for each in ["working"] * n + [entry, "info: Shop.Cart[0]\nFine"]]
    assert texts(write(lines), level="error") == [entry] * 20


@pytest.mark.parametrize("prefix", ["", "Mar  5 10:20:30 db1 postgres[7]: [5-1] "])
def test_postgresqls_additions_stay_with_their_error(write, prefix):
    head = f"{prefix}2024-03-05 10:20:30.000 UTC [7]"
    record = (
        f"{head} ERROR:  deadlock detected\n{head} DETAIL:  Process 7 waits.\n{prefix}\tProcess 8 waits.\n"
        f"{head} HINT:  See the log.\n{head} STATEMENT:  UPDATE stock\n{prefix}\t  SET n = 1"
    )
    others = [f"{head} LOG:  checkpoint starting"] * 9
    source = write([*others, record, *others])
    assert texts(source, query="SET n", level="error") == texts(source, query="deadlock") == [record]


def test_another_process_keeps_its_own_addition(write):
    lines = ["2024-03-05 10:20:30 UTC [7] ERROR:  bad", "2024-03-05 10:20:30 UTC [8] DETAIL:  other"]
    assert texts(write(lines), level="error") == lines[:1]


def slow_query(second, statement, stamp="%Y-%m-%dT%H:%M:%S.%fZ"):
    return (f"# Time: {at(second):{stamp}}\n" if stamp else "") + (
        "# User@Host: shop[shop] @ localhost []  Id:     2\n# Query_time: 41.2  Lock_time: 40.9\n"
        f"use shop;\nSET timestamp={at(second).timestamp():.0f};\n{statement}"
    )


@pytest.mark.parametrize("stamp", ["%Y-%m-%dT%H:%M:%S.%fZ", "%y%m%d %H:%M:%S", ""])
def test_a_slow_query_is_one_record_with_its_time(write, stamp):
    statement = "UPDATE stock\nSET note = 'ERROR'\n\nWHERE day <\n'2020-01-01 00:00:00';"
    entries = [slow_query(n, statement if n == 5 else "SELECT 1;", stamp) for n in range(10)]
    source = write(["mysqld, Version: 8.0.36. started with:", *entries])
    assert search(source, query="where", since=at(0)).entries == [Entry(entries[5], at(5), None)]
    commonest = summarize(source, since=at(0)).patterns[0]
    assert (commonest.pattern, commonest.count) == ("SELECT <*>;", 9)


@pytest.mark.parametrize("prefix", ["<134>Mar  5 10:20:30 haproxy[7]: ", "Shop_lb.1.x1@node1    | "])
def test_a_status_is_found_behind_a_header_with_no_host(write, prefix):
    request = (
        '192.0.2.7:533 [05/Mar/2024:10:20:30.000] web a/b 0/0/0/1/1 502 9 - - SH-- 2/1/0/0/0 0/0 "GET /"'
    )
    assert texts(write([prefix + request]), level="error") == [prefix + request]


@pytest.mark.system
def test_a_real_postgresql_error_is_whole_and_dated_in_each_format():
    class Logging(Postgres):
        SETTINGS = (
            *Postgres.SETTINGS,
            *(
                "logging_collector=on",
                "log_destination=stderr,csvlog,jsonlog",
                "log_timezone=America/Sao_Paulo",
            ),
        )

    since = datetime.now(UTC) - timedelta(seconds=1)
    with Logging() as server:
        with pytest.raises(psycopg.Error):
            server.sql("SELECT absent(\n'on the second line')")
        source = LogSource(files=[f"{server.folder}/data/log/*"])
        deadline = time.monotonic() + 30
        while len(found := texts(source, query="second line", level="error", since=since)) < 3:
            assert time.monotonic() < deadline, found
    assert all("does not exist" in each and "No function matches" in each for each in found)
