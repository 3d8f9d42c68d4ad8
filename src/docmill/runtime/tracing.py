"""W3C trace context, carried from a message to what it causes. With OpenTelemetry, each try is a span too."""

from collections.abc import Sequence

from docmill.brokers.base import Message
from docmill.core.errors import ConfigError
from docmill.runtime.in_flight import InFlightMessage
from docmill.wire.base import Outgoing, with_properties

REQUEUED = "HANDED_BACK"
"""The code on the span of a try that ended with a requeue, which is not an error."""

_CONTEXT_PROPERTIES = ("traceparent", "tracestate")
_EXPORT_TIMEOUT_SECONDS = 1  # A stop waits for the last export.


def trace_context(message: Message) -> dict[str, str]:
    """Return the message's trace context properties."""
    return {name: value for name in _CONTEXT_PROPERTIES if isinstance(value := message.properties.get(name), str)}


class Tracer:
    """Passes the trace context on, and records no spans."""

    def begin(self, message: InFlightMessage) -> None:
        """Mark the start of a try."""

    def end(self, message: InFlightMessage, code: str, outgoing: Sequence[Outgoing]) -> Sequence[Outgoing]:
        """Mark the end of a try, and return the outgoing messages with the context added."""
        original = message.delivery.message
        return _with_context(outgoing, trace_context(original)) if original.properties else outgoing

    def close(self) -> None:
        """Send the spans that are left."""


class OpenTelemetryTracer(Tracer):
    """Records each try as a span, and exports the spans to a collector over HTTP."""

    def __init__(self, endpoint: str) -> None:
        try:  # OpenTelemetry is an optional extra.
            from opentelemetry import trace
            from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
            from opentelemetry.sdk.resources import OTELResourceDetector, Resource
            from opentelemetry.sdk.trace import TracerProvider
            from opentelemetry.sdk.trace.export import BatchSpanProcessor
            from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
        except ImportError as error:
            raise ConfigError(
                "otlp_endpoint needs the extra `otel`. In docmill's folder, run: pip install '.[otel]'"
            ) from error
        resource = Resource.create({"service.name": "docmill"}).merge(OTELResourceDetector().detect())
        self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        url = f"{endpoint.rstrip('/').removesuffix('/v1/traces')}/v1/traces"
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url, timeout=_EXPORT_TIMEOUT_SECONDS)))
        self._api = trace
        self._tracer = self._provider.get_tracer("docmill")
        self._propagator = TraceContextTextMapPropagator()

    def begin(self, message: InFlightMessage) -> None:
        parent = self._propagator.extract(trace_context(message.delivery.message))
        message.span = self._tracer.start_span(f"process {message.queue}", parent, self._api.SpanKind.CONSUMER)

    def end(self, message: InFlightMessage, code: str, outgoing: Sequence[Outgoing]) -> Sequence[Outgoing]:
        span = message.span
        message.span = None
        if span is None:
            return super().end(message, code, outgoing)
        span.set_attributes(
            {f"docmill.{name}": value for name, value in (message.log_fields | {"code": code}).items() if value}
        )
        if code not in ("OK", REQUEUED):
            span.set_status(self._api.StatusCode.ERROR, code)
        span.end()
        context: dict[str, str] = {}
        self._propagator.inject(context, self._api.set_span_in_context(span))
        return _with_context(outgoing, context)

    def close(self) -> None:
        self._provider.shutdown()


def _with_context(outgoing: Sequence[Outgoing], context: dict[str, str]) -> Sequence[Outgoing]:
    return [Outgoing(queue, with_properties(message, context)) for queue, message in outgoing] if context else outgoing
