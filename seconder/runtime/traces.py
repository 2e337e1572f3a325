"""Sends our spans to an OpenTelemetry collector.

No global provider is set, so ADK's own spans, which hold messages and tool results, are never recorded.
"""

from django.core.exceptions import ImproperlyConfigured
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import RandomIdGenerator
from opentelemetry.sdk.trace.sampling import ALWAYS_ON

from core import tracing


class _RequestIds(RandomIdGenerator):
    def generate_trace_id(self) -> int:
        return int(tracing.request_id(), 16)


def export() -> TracerProvider:
    """From now on, in this process and its forks. The exporter reads the standard OTEL_* variables."""
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    except ImportError:
        raise ImproperlyConfigured(
            "OTEL_EXPORTER_OTLP_ENDPOINT is set, and needs the extra: pip install 'seconder[traces]'"
        ) from None
    resource = Resource.create({SERVICE_NAME: "seconder"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(ALWAYS_ON, resource, id_generator=_RequestIds())
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    tracing.tracer = provider.get_tracer("seconder")
    return provider
