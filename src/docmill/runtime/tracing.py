"""W3C trace context, carried from a message to what it causes. With OpenTelemetry, each try is a span too."""

from collections.abc import Sequence

from docmill.brokers.base import Message
from docmill.core.errors import ConfigError
from docmill.runtime.job import Job
from docmill.wire.base import Outgoing, with_properties

_NAMES = ("traceparent", "tracestate")


def carried(message: Message) -> dict[str, str]:
    return {name: value for name in _NAMES if isinstance(value := message.properties.get(name), str)}


class Tracer:
    def begin(self, job: Job) -> None:
        pass

    def end(self, job: Job, code: str, outgoing: Sequence[Outgoing]) -> Sequence[Outgoing]:
        """The outgoing messages, with the context."""
        message = job.delivery.message
        return _with_context(outgoing, carried(message)) if message.properties else outgoing

    def close(self) -> None:
        pass


class OpenTelemetryTracer(Tracer):
    def __init__(self, endpoint: str) -> None:
        try:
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
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url, timeout=3)))
        self._api, self._tracer = trace, self._provider.get_tracer("docmill")
        self._propagator = TraceContextTextMapPropagator()

    def begin(self, job: Job) -> None:
        parent = self._propagator.extract(carried(job.delivery.message))
        job.span = self._tracer.start_span(f"process {job.queue}", parent, self._api.SpanKind.CONSUMER)

    def end(self, job: Job, code: str, outgoing: Sequence[Outgoing]) -> Sequence[Outgoing]:
        span, job.span = job.span, None
        if span is None:
            return super().end(job, code, outgoing)
        span.set_attributes(
            {f"docmill.{name}": value for name, value in (job.labels | {"code": code}).items() if value}
        )
        if code not in ("OK", "HANDED_BACK"):
            span.set_status(self._api.StatusCode.ERROR, code)
        span.end()
        context: dict[str, str] = {}
        self._propagator.inject(context, self._api.set_span_in_context(span))
        return _with_context(outgoing, context)

    def close(self) -> None:
        self._provider.shutdown()


def _with_context(outgoing: Sequence[Outgoing], context: dict[str, str]) -> Sequence[Outgoing]:
    return [Outgoing(queue, with_properties(message, context)) for queue, message in outgoing] if context else outgoing
