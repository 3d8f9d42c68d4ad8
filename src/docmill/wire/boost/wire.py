"""Turn a BOOST command into a document for TextExtractor, and the resulting fields into an event."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from docmill.brokers.base import Message
from docmill.core.document import Data, added_failures, apply_changes
from docmill.wire.base import BadMessage, Outcome, Outgoing, Task, Wire, private_reply_queue
from docmill.wire.boost.attachments import Attachment, attachments_of
from docmill.wire.boost.command import Command, read_command
from docmill.wire.json_body import load_object

TENANT = "{tenant}"
# Dots and wildcards are refused, because a broker could read them as the queues of other tenants.
_TENANT_IN_QUEUE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_MAX_LISTED_PAGES = 100  # All properties must fit in one frame of the protocol.
_NO_TEXT_FIELD = {"text_field": "false"}  # An event points to the stored text, and never carries it.
_PROPERTY_BY_FIELD = {
    "ENGINE": "engine",
    "DETAILS_KEY": "detailsRef",
    "INVOICE_KEY": "invoiceRef",
    "WARNING_COUNT": "warningCount",
    "DOUBTFUL_NUMBERS": "doubtfulNumbers",
    "UNREAD_ATTACHMENTS": "unreadAttachments",
    "ATTACHMENTS_KEY": "attachmentsRef",
}


class BoostWire(Wire):
    """Sends one event for each command. `{tenant}` in a queue's name stands for the command's tenant.

    With `attachment_events`, an event for each attachment comes before it.
    """

    def __init__(
        self,
        input_queue: str,
        output_queue: str,
        error_queue: str,
        dead_letter_queue: str,
        *,
        max_depth: int = 100,
        attachment_events: bool = False,
    ) -> None:
        super().__init__(input_queue, dead_letter_queue)
        self._output_queue = output_queue
        self._error_queue = error_queue
        self._max_depth = max_depth
        self._attachment_events = attachment_events

    @property
    def output_queues(self) -> Sequence[str]:
        return [queue for queue in (self._output_queue, self._error_queue) if TENANT not in queue]

    def decode(self, message: Message) -> Task:
        command = read_command(load_object(message.body, self._max_depth, numbers=str), message)
        if command.problem:
            raise self._bad_message(message, command, "BAD_MESSAGE", command.problem)
        if not all(self._event_queue(queue, message, command) for queue in (self._output_queue, self._error_queue)):
            raise self._bad_message(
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
            "OCR_LANGUAGE": command.language,
        }
        fields = {name: [{"data": value}] for name, value in values.items() if value}
        document = {"reference": command.document, "fields": fields}
        return Task(document, _NO_TEXT_FIELD, tenant=command.tenant, name=command.document, envelope=command)

    def encode(self, message: Message, task: Task, outcome: Outcome) -> Sequence[Outgoing]:
        command: Command = task.envelope
        document = apply_changes({}, outcome.changes)
        if failure := next(added_failures(outcome.all_changes()), None):
            milliseconds = round(1000 * outcome.seconds)
            counts = document.get("fields", {}).get("UNREAD_ATTACHMENTS")
            unread = {"unreadAttachments": counts[0]["data"]} if counts else {}
            return self._error_event(
                message, command, failure["failureId"], failure["failureMessage"], milliseconds, unread
            )
        events = []
        # Whoever waits on a private queue expects one reply for each command.
        if self._attachment_events and not private_reply_queue(message):
            for attachment in attachments_of(document, command.document or ""):
                events += self._attachment_event(message, command, attachment)
        return events + self._success_event(message, command, document["fields"], {})

    def _attachment_event(self, message: Message, command: Command, attachment: Attachment) -> list[Outgoing]:
        command = replace(command, document=attachment.id)
        if attachment.error is None:
            return self._success_event(message, command, attachment.fields, attachment.properties)
        code, reason = attachment.error
        return self._error_event(message, command, code, reason, 0, attachment.properties)

    def _success_event(
        self, message: Message, command: Command, fields: Data, extra_properties: Mapping[str, str]
    ) -> list[Outgoing]:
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
        properties = {name: result[field] for field, name in _PROPERTY_BY_FIELD.items() if field in result}
        if missing := [value["data"] for value in fields.get("MISSING_PAGES", ())]:
            ellipsis = ",..." if len(missing) > _MAX_LISTED_PAGES else ""
            properties["missingPages"] = ",".join(missing[:_MAX_LISTED_PAGES]) + ellipsis
        return self._event(self._output_queue, message, command, body, {**properties, **extra_properties})

    def _bad_message(self, message: Message, command: Command, code: str, reason: str) -> BadMessage:
        events = self._error_event(message, command, code, reason, 0) if command.document else []
        return BadMessage(reason, code=code, outgoing=events)

    def _error_event(
        self,
        message: Message,
        command: Command,
        code: str,
        reason: str,
        milliseconds: int,
        extra_properties: Mapping[str, str] | None = None,
    ) -> list[Outgoing]:
        body = {
            "textBucket": command.bucket,
            "processingTimeMs": milliseconds,
            "success": False,
            "errorMessage": reason,
        }
        properties = {"errorCode": code, "unreadAttachments": "0", **(extra_properties or {})}
        return self._event(self._error_queue, message, command, body, properties)

    def _event(
        self, queue: str, message: Message, command: Command, body: Mapping[str, object], properties: Mapping[str, str]
    ) -> list[Outgoing]:
        event = {"documentUUID": command.document, "entityUUID": command.entity, "tenantUUID": command.tenant, **body}
        # A lone surrogate cannot be encoded in UTF-8. Its backslash escape is also its JSON escape.
        encoded = json.dumps(event, ensure_ascii=False).encode(errors="backslashreplace")
        reply = Message(encoded, {"tenantUUID": command.tenant, **properties}, correlation_id=message.correlation_id)
        target = self._event_queue(queue, message, command)
        return [Outgoing(target, reply)] if target else []

    def _event_queue(self, queue: str, message: Message, command: Command) -> str | None:
        """Return the queue for an event, or None if the tenant's id cannot be part of its name."""
        if reply_queue := private_reply_queue(message):
            return reply_queue
        if TENANT not in queue:
            return queue
        name = queue.replace(TENANT, command.tenant)
        reserved = name in (self.input_queue, self.dead_letter_queue, f"{self.input_queue}.backlog")
        return name if _TENANT_IN_QUEUE_NAME.fullmatch(command.tenant) and not reserved else None
