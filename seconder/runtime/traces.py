"""Sends our spans to an OpenTelemetry collector.

No global provider is set, so ADK's own spans, which hold messages and tool results, are never recorded.
"""

from django.core.exceptions import ImproperlyConfigured
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanContext, Status, StatusCode, TraceFlags

from core import tracing


def _context(span: tracing.Span, id_: str) -> SpanContext:
    return SpanContext(int(span.request_id, 16), int(id_, 16), False, TraceFlags(TraceFlags.SAMPLED))


def export() -> BatchSpanProcessor:
    """From now on, in this process and its forks. The exporter reads the standard OTEL_* variables."""
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    except ImportError:
        raise ImproperlyConfigured(
            "OTEL_EXPORTER_OTLP_ENDPOINT is set, and needs the extra: pip install 'seconder[traces]'"
        ) from None
    batches = BatchSpanProcessor(OTLPSpanExporter())
    resource = Resource.create({SERVICE_NAME: "seconder"}).merge(OTELResourceDetector().detect())

    def send(span: tracing.Span) -> None:
        finished = ReadableSpan(
            span.name,
            context=_context(span, span.id),
            parent=_context(span, span.parent_id) if span.parent_id else None,
            resource=resource,
            attributes=span.facts,
            status=Status(StatusCode.ERROR if span.failed else StatusCode.UNSET),
            start_time=span.started_ns,
            end_time=span.ended_ns,
        )
        batches.on_end(finished)

    tracing.listeners.append(send)
    return batches
