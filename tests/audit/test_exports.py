import asyncio
import csv
import io
import json

import pytest
from asgiref.sync import async_to_sync
from django.core.management import CommandError, call_command
from django.db import connection

from accounts import tokens
from audit import exports
from audit.models import Entry
from seconder.asgi import application
from tests.audit import outsider
from tests.audit.support import audit, refusal, tamper, write
from tests.support import factories

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1", "\ufeff=1"]


def rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_csv_neutralises_formulas_and_keeps_other_text(db):
    plain = ['a;=1,"b"\n=2', "世界 😀", "1-1"]
    for text in FORMULAS + plain:
        write(actor=text, target=text, service=text, said=text)
    found = rows(audit("export", "--format", "csv"))
    for column in ("actor", "target", "service"):
        assert [row[column] for row in found] == [f"'{text}" for text in FORMULAS] + plain
    assert [json.loads(row["data"])["said"] for row in found] == FORMULAS + plain


def test_json_lines_hold_the_whole_chain_for_anyone_to_check(db):
    write(exports.BATCH * 2 + 1, target="=line\u2028break", proposal=3)
    entries = [json.loads(line) for line in audit("export").splitlines()]
    assert (len(entries), entries[-1]["target"]) == (exports.BATCH * 2 + 1, "=line\u2028break")
    outsider.check_chain(entries)


def test_an_export_is_filtered_and_recorded_at_every_door(auditor):
    write(actor="erin")
    write(actor="ada", note="pool")
    query = {"actor": "ada", "since": "2020-01-01"}
    page = factories.browser(auditor).get("/audit/export/csv/", query)
    api = factories.api(auditor).get("/api/v1/audit/export/csv/", query, headers={"Accept": "text/csv"})
    command = audit("export", "--format=csv", "--actor=ada", "--since=2020-01-01")
    for text in (page.getvalue().decode(), api.getvalue().decode(), command):
        assert [row["seq"] for row in rows(text)] == ["2"]
    assert page["Content-Disposition"].startswith("attachment")
    filters = {"filters": {"actor": "ada", "since": "2020-01-01T00:00:00Z"}}
    assert [
        (entry.actor, entry.data) for entry in Entry.objects.filter(event="audit.exported").order_by("seq")
    ] == [
        *[("audrey", filters)] * 2,
        ("system:command-line", filters),
    ]


def test_a_bad_request_exports_nothing(auditor):
    api = factories.api(auditor)
    assert (
        api.get("/api/v1/audit/export/xlsx/").json()["detail"]
        == "There is no format 'xlsx'. Use csv or jsonl."
    )
    assert api.get("/api/v1/audit/export/csv/?since=soon", headers={"Accept": "text/csv"}).status_code == 400
    assert refusal("export", "--until", "soon").startswith("until: ")
    assert factories.events("audit") == []


def test_a_damaged_log_can_still_be_exported(db):
    write()
    tamper("UPDATE audit_entry SET data = 'not json'")
    if connection.vendor == "sqlite":
        tamper("UPDATE audit_entry SET time = 'never', actor = x'00'")
    assert json.loads(audit("export"))["data"] == {"unreadable": "not json"}


def test_a_closed_pipe_ends_it_with_one_line(db):
    class Closed(io.StringIO):
        def write(self, text):
            raise BrokenPipeError

    with pytest.raises(CommandError, match="closed before its end"):
        call_command("audit", "export", stdout=Closed())


@pytest.mark.usefixtures("transactional_db")
def test_under_asgi_each_batch_is_sent_before_the_next_is_read(auditor, monkeypatch):
    headers = [
        (b"host", b"testserver"),
        (b"authorization", f"Bearer {tokens.issue(auditor, actor='x')}".encode()),
    ]
    write(exports.BATCH * 3 - 1)
    steps, links = [], exports.links
    monkeypatch.setattr(exports, "links", lambda *given: steps.append("read") or links(*given))

    async def send(message):
        if message.get("body"):
            steps.append("sent")

    async def download():
        incoming = asyncio.Queue()
        incoming.put_nowait({"type": "http.request"})
        scope = {"type": "http", "method": "GET", "path": "/api/v1/audit/export/jsonl/", "headers": headers}
        await application(scope, incoming.get, send)

    async_to_sync(download)()
    reads = [index for index, step in enumerate(steps) if step == "read"]
    assert len(reads) == 4
    assert all(steps[index + 1] == "sent" for index in reads[:3])
