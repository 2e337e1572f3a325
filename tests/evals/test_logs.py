from datetime import UTC, datetime, timedelta

import pytest

from evals import logs, times
from integrations import logs as reader


@pytest.mark.parametrize(
    ("text", "seconds"), [("now", 0), ("-90s", -90), ("-1h30m", -5400), ("-1.5d", -129_600)]
)
def test_times(text, seconds):
    assert times.parse(text) == times.parse(times.spell(seconds)) == seconds


def test_repeats_are_spread_evenly_and_traces_stay_with_their_line():
    records = logs.parse("-2m..now x3 warning item {n}\n\n-90s ERROR boom\n  Traceback\n    deeper\n")
    assert records == [
        (-120, "WARN", "item 1000"),
        (-90, "ERROR", "boom\nTraceback\n  deeper"),
        (-60, "WARN", "item 8919"),
        (0, "WARN", "item 7838"),
    ]
    assert logs.parse("\n".join(map(str, records))) == records


@pytest.mark.parametrize("form", logs.FORMATS)
def test_the_product_reads_each_format_at_the_right_time(tmp_path, form):
    now = datetime.now(UTC).replace(microsecond=0)
    records = logs.parse("-10m INFO all is well\n-5m ERROR disk is full")
    (file := tmp_path / "app.log").write_text(logs.render(records, form=form, service="app", now=now))
    source = reader.LogSource(files=[str(file)], timezone="UTC")
    [entry] = reader.search(source, query="", limit=5, since=now - timedelta(minutes=6)).entries
    assert "disk is full" in entry.text
    assert entry.time == now - timedelta(minutes=5)
