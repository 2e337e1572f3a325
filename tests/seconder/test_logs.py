"""Request ids, the two log formats, and traces."""

import json
import logging
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from core import tracing
from seconder import logs
from seconder.runtime import traces
from tests.support.http import Reply, Server
from tests.support.models import call

ID = "0123456789abcdef0123456789abcdef"
ERROR = 2  # a span's status, in OTLP


def formatted(formatter, message):
    try:
        raise ValueError("postgresql://app:hunter2-secret@db/shop")
    except ValueError:
        record = logging.LogRecord("seconder.test", logging.ERROR, "", 0, message, None, sys.exc_info())
    with tracing.span(ID, name="test"):
        return formatter.format(record)


def test_json_is_one_masked_line_with_the_request_id():
    [line] = formatted(logs.Json(), 'two\n"lines"').splitlines()
    fields = json.loads(line)
    assert (fields["request_id"], fields["level"]) == (ID, "ERROR")
    assert fields["message"].startswith('two\n"lines"\nTraceback')
    assert "hunter2" not in line


def test_in_text_a_message_cannot_pass_for_another_record():
    first, *rest = formatted(logs.Text(), "one\r2025-01-31 ERROR forged").splitlines()
    assert first.endswith(f"ERROR seconder.test [{ID}]: one")
    assert all(line.startswith("    ") and "hunter2" not in line for line in rest)


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        (ID, True),
        ("01234567-89AB-cdef-0123-456789abcdef", True),
        ("", False),
        ("<b>", False),
        ("0" * 32, False),
    ],
)
def test_a_proxys_request_id_is_kept_if_it_is_one(given, kept):
    returned = Client().get("/healthz", headers={"X-Request-ID": given})["X-Request-ID"]
    assert (returned == ID, len(returned), returned != "0" * 32) == (kept, 32, True)


def test_djangos_line_about_an_error_status_has_the_request_id(db, caplog):
    with caplog.at_level(logging.WARNING, "django.request"):
        Client().get("/metrics", headers={"X-Request-ID": ID})
    [record] = [each for each in caplog.records if each.name == "django.request"]
    assert json.loads(logs.Json().format(record))["request_id"] == ID


@pytest.fixture
def exported(monkeypatch):
    """Call it once, for the spans that a real collector received, by name, and for their bytes."""
    monkeypatch.setattr(tracing, "tracer", tracing.tracer)
    with Server() as collector:
        collector.on("/v1/traces", Reply())
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        provider = traces.export()

        def received():
            provider.shutdown()
            sent = b"".join(request.body for request in collector.requests)
            groups = ExportTraceServiceRequest.FromString(sent).resource_spans
            return {
                one.name: one for group in groups for scope in group.scope_spans for one in scope.spans
            }, sent

        yield received


def test_a_failure_marks_its_span_without_its_words_and_restores_the_outer_one(exported):
    with tracing.span(ID, name="outer"):
        origin = tracing.origin()
        with pytest.raises(KeyError), tracing.span(origin, name="inner"):
            raise KeyError("private")
        assert tracing.origin() == origin
    spans, sent = exported()
    assert (spans["inner"].status.code, spans["outer"].status.code) == (ERROR, 0)
    assert (spans["inner"].parent_span_id, spans["outer"].parent_span_id) == (spans["outer"].span_id, b"")
    assert b"private" not in sent


@pytest.mark.parametrize("parent", ["00f067aa0ba902b7", "0" * 16])
def test_a_stored_origin_is_continued(exported, parent):
    with tracing.span(f"{ID}:{parent}", name="job"):
        assert tracing.request_id() == ID
    job = exported()[0]["job"]
    assert (job.trace_id.hex(), job.parent_span_id.hex().zfill(16)) == (ID, parent)


def test_without_a_collector_a_job_still_logs_its_requests_id(chat, model, caplog):
    caplog.handler.setFormatter(logs.Json())
    model.will("An answer.")
    with caplog.at_level(logging.INFO, "seconder.work"):
        chat.api.post(f"{chat.url}messages/", {"text": "A question"}, HTTP_X_REQUEST_ID=ID)
        chat.workers.drain()
    [line] = [json.loads(line) for line in caplog.text.splitlines() if "agent.Turn" in line]
    assert line["request_id"] == ID


def test_one_trace_follows_a_message_into_its_jobs_and_holds_no_text(chat, model, target, exported):
    model.will(call("search_service_logs", service="inventory"), "A private answer.")
    chat.api.post(f"{chat.url}messages/", {"text": "A private question"}, HTTP_X_REQUEST_ID=ID)
    chat.workers.drain()
    spans, sent = exported()
    request, turn, read = (
        next(span for name, span in spans.items() if word in name)
        for word in ("messages/", "Turn", "ToolCall")
    )
    assert {span.trace_id.hex() for span in spans.values()} == {ID}
    assert (turn.parent_span_id, read.parent_span_id) == (request.span_id, turn.span_id)
    assert read.status.code != ERROR
    assert not any(text in sent for text in (b"private", b"pool exhausted", b"inventory"))


def test_a_failed_reads_span_has_the_error_status(chat, model, target, exported):
    model.will(call("get_service_status", name="private-name"), "There is none.")
    chat.say("Is it up?")
    spans, sent = exported()
    assert (spans["agent.ToolCall"].status.code, spans["agent.Turn"].status.code) == (ERROR, 0)
    assert b"private" not in sent


def test_traces_without_their_extra_say_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry.exporter.otlp.proto.http.trace_exporter", None)
    with pytest.raises(ImproperlyConfigured, match=r"seconder\[traces\]"):
        traces.export()
