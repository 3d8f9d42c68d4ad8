"""The BOOST extractor's wire: a command becomes the extractor's fields, and its fields become an event."""

import json
import re
from collections.abc import Mapping, Sequence

from docmill.brokers.base import Message
from docmill.core.document import Data, added_failures, apply_changes
from docmill.wire.base import BadMessage, Outcome, Outgoing, Task, Wire, private_reply_queue
from docmill.wire.boost_command import Command, read_command
from docmill.wire.json_body import load_object

TENANT = "{tenant}"
# No dots or wildcards: to a broker, those could spell another tenant's queue, or several.
_QUEUE_TENANT = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_LISTED_PAGES = 100
_NO_TEXT_FIELD = {"text_field": "false"}


class BoostWire(Wire):
    def __init__(
        self, input_queue: str, output_queue: str, error_queue: str, dead_letter_queue: str, *, max_depth: int = 100
    ) -> None:
        super().__init__(input_queue, dead_letter_queue)
        self._output_queue = output_queue
        self._error_queue = error_queue
        self._max_depth = max_depth

    @property
    def output_queues(self) -> Sequence[str]:
        return [queue for queue in (self._output_queue, self._error_queue) if TENANT not in queue]

    def decode(self, message: Message) -> Task:
        command = read_command(load_object(message.body, self._max_depth, numbers=str), message)
        if command.problem:
            raise self._refusal(message, command, "BAD_MESSAGE", command.problem)
        if not all(self._queue(queue, message, command) for queue in (self._output_queue, self._error_queue)):
            raise self._refusal(
                message,
                command,
                "BAD_TENANT",
                f"The tenant id {command.tenant!r} cannot be part of a queue's name. "
                "Use up to 64 letters, digits, '-' and '_'.",
            )
        values = {
            "BUCKET": command.bucket,
            "KEY": command.key,
            "CONTENT_TYPE": command.content_type,
            "TENANT": command.tenant,
            "FORCE": "true" if command.force else None,
        }
        fields = {name: [{"data": value}] for name, value in values.items() if value}
        document = {"reference": command.document, "fields": fields}
        return Task(document, _NO_TEXT_FIELD, tenant=command.tenant, name=command.document, envelope=command)

    def encode(self, message: Message, task: Task, outcome: Outcome) -> Sequence[Outgoing]:
        command: Command = task.envelope
        if failure := next(added_failures(outcome.all_changes()), None):
            code, reason = failure["failureId"], failure["failureMessage"]
            return self._error(message, command, code, reason, round(1000 * outcome.seconds))
        fields: Data = apply_changes({}, outcome.changes)["fields"]
        result = {name: values[0]["data"] for name, values in fields.items()}
        body = {
            "textRef": result["TEXT_KEY"],
            "textBucket": command.bucket,
            "engineUsed": "PDFBOX" if result["METHOD"] == "text" else "TESSERACT",
            "pageCount": int(result["PAGE_COUNT"]),
            "confidence": float(result["CONFIDENCE"]),
            "detectedLanguage": result["LANGUAGE"],
            "processingTimeMs": int(result["PROCESSING_MS"]),
            "success": True,
        }
        properties = {"engine": result["ENGINE"]}
        if "DETAILS_KEY" in result:
            properties["detailsRef"] = result["DETAILS_KEY"]
        if missing := [value["data"] for value in fields.get("MISSING_PAGES", ())]:
            properties["missingPages"] = ",".join(missing[:_LISTED_PAGES]) + ",..." * (len(missing) > _LISTED_PAGES)
        return self._event(self._output_queue, message, command, body, properties)

    def _refusal(self, message: Message, command: Command, code: str, reason: str) -> BadMessage:
        events = self._error(message, command, code, reason, 0) if command.document else []
        return BadMessage(reason, code=code, outgoing=events)

    def _error(self, message: Message, command: Command, code: str, reason: str, milliseconds: int) -> list[Outgoing]:
        body = {
            "textBucket": command.bucket,
            "processingTimeMs": milliseconds,
            "success": False,
            "errorMessage": reason,
        }
        return self._event(self._error_queue, message, command, body, {"errorCode": code})

    def _event(
        self, queue: str, message: Message, command: Command, body: Mapping[str, object], properties: Mapping[str, str]
    ) -> list[Outgoing]:
        event = {"documentUUID": command.document, "entityUUID": command.entity, "tenantUUID": command.tenant, **body}
        # Half a surrogate pair has no UTF-8. What stands in for it is its own escape in JSON.
        encoded = json.dumps(event, ensure_ascii=False).encode(errors="backslashreplace")
        answer = Message(encoded, {"tenantUUID": command.tenant, **properties}, correlation_id=message.correlation_id)
        target = self._queue(queue, message, command)
        return [Outgoing(target, answer)] if target else []

    def _queue(self, queue: str, message: Message, command: Command) -> str | None:
        """Where an event goes. None if the tenant can have no queue of its own."""
        if reply_queue := private_reply_queue(message):
            return reply_queue
        if TENANT not in queue:
            return queue
        name = queue.replace(TENANT, command.tenant)
        ours = name in (self.input_queue, self.dead_letter_queue, f"{self.input_queue}.backlog")
        return name if _QUEUE_TENANT.fullmatch(command.tenant) and not ours else None
