"""The schema of CAF's JSON. Validating against it gives plain dicts.

Like Java's parser, it accepts null for any member, and a number or a boolean for text.
"""

import base64
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Required

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, GetPydanticSchema, ValidationError, with_config
from pydantic_core import core_schema
from typing_extensions import TypedDict  # pydantic cannot use the standard one before Python 3.12

from docmill.core.queue_names import REPLY_PREFIX

_SHOWN_CHARACTERS = 200  # An error quotes at most this much of a name that came from the message.
_MAX_QUEUE_NAME_BYTES = 255  # The limit of AMQP 0-9-1.


def _scalar_as_text(value: object) -> str:
    if not isinstance(value, int | float):
        raise ValueError
    return str(value).lower()


def _epoch_milliseconds(value: object) -> object:
    if isinstance(value, str) and not value.isdecimal():
        moment = datetime.fromisoformat(value)
        return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
    return value


def _checked_base64(text: str) -> str:
    from_base64(text)
    return text


def from_base64(text: str) -> bytes:
    """Raises ValueError."""
    return base64.b64decode("".join(text.split()), validate=True)


def queue_name(name: str) -> str:
    """Raises ValueError for a name that the broker would refuse, since its task would be redelivered for ever."""
    if not name.isprintable() or len(name.encode()) > _MAX_QUEUE_NAME_BYTES or name.startswith(("amq.", REPLY_PREFIX)):
        raise ValueError(
            f"{name[:_SHOWN_CHARACTERS]!r} cannot name a queue. Use up to 255 bytes of printable characters, "
            f"and start with neither 'amq.' nor {REPLY_PREFIX!r}"
        )
    return name


# Text is the first choice, so the usual value costs no call into Python.
_TEXT = core_schema.union_schema(
    [core_schema.is_instance_schema(str), core_schema.no_info_plain_validator_function(_scalar_as_text)],
    mode="left_to_right",
    custom_error_type="string_type",
)
Text = Annotated[str, GetPydanticSchema(lambda *_: _TEXT)]
Queue = Annotated[Text, AfterValidator(queue_name)]
Int = Annotated[int, Field(ge=-(2**31), lt=2**31)]
Long = Annotated[int, Field(ge=-(2**63), lt=2**63)]
_no_unknown_keys = with_config(ConfigDict(extra="forbid"))


class Tracking(TypedDict, total=False):
    """Links a task to its job."""

    jobTaskId: Text | None
    lastStatusCheckTime: Annotated[Long, BeforeValidator(_epoch_milliseconds)] | None
    statusCheckIntervalMillis: Long | None
    statusCheckUrl: Text | None
    trackingPipe: Queue | None
    trackTo: Text | None


class Envelope(TypedDict, total=False):
    """The members of a task message that a worker uses."""

    taskId: Required[Text]
    taskClassifier: Text | None
    taskApiVersion: Int | None
    taskData: Any
    context: dict[str, Annotated[Text, AfterValidator(_checked_base64)] | None] | None
    to: Queue | None
    tracking: Tracking | None
    correlationId: Text | None


@_no_unknown_keys
class Value(TypedDict, total=False):
    """One value of a field."""

    data: Text | None
    encoding: Literal["utf8", "base64", "storage_ref"] | None


Fields = dict[str, list[Value] | None]
CustomData = dict[str, Text | None]


@_no_unknown_keys
class Failure(TypedDict, total=False):
    """One failure on a document."""

    failureId: Text | None
    failureMessage: Text | None
    failureStack: Text | None


@_no_unknown_keys
class Document(TypedDict, total=False):
    """A document and its subdocuments."""

    reference: Text | None
    fields: Fields | None
    failures: list[Failure] | None
    subdocuments: "list[Document] | None"


@_no_unknown_keys
class SetReference(TypedDict, total=False):
    """The argument of `setReference`."""

    value: Text | None


@_no_unknown_keys
class InsertSubdocument(TypedDict, total=False):
    """The argument of `insertSubdocument`."""

    index: Int | None
    subdocument: Document | None


@_no_unknown_keys
class UpdateSubdocument(TypedDict, total=False):
    """The argument of `updateSubdocument`."""

    index: Int | None
    reference: Text | None
    changes: "list[Change] | None"


@_no_unknown_keys
class RemoveSubdocument(TypedDict, total=False):
    """The argument of `removeSubdocument`."""

    index: Int | None
    reference: Text | None


@_no_unknown_keys
class Change(TypedDict, total=False):
    """One change. Its operations are applied in this order."""

    setReference: SetReference | None
    addFields: Fields | None
    setFields: Fields | None
    removeFields: list[Text] | None
    addFailure: Failure | None
    setFailures: list[Failure] | None
    addSubdocument: Document | None
    insertSubdocument: InsertSubdocument | None
    updateSubdocument: UpdateSubdocument | None
    removeSubdocument: RemoveSubdocument | None


@_no_unknown_keys
class LogEntry(TypedDict, total=False):
    """The changes that one worker made."""

    name: Text | None
    changes: list[Change] | None


@_no_unknown_keys
class Script(TypedDict, total=False):
    """A script that travels with a task."""

    name: Text | None
    engine: Text | None
    script: Text | None
    storageRef: Text | None
    url: Text | None


def _one_source(script: Script) -> Script:
    if sum(script.get(source) is not None for source in ("script", "storageRef", "url")) > 1:
        raise ValueError("A script needs exactly one of script, storageRef and url")
    return script


@_no_unknown_keys
class DocumentTask(TypedDict, total=False):
    """The payload of a `DocumentWorkerTask`, and of its result."""

    document: Document | None
    changeLog: list[LogEntry] | None
    customData: CustomData | None
    scripts: list[Annotated[Script, AfterValidator(_one_source)] | None] | None


@_no_unknown_keys
class FieldsTask(TypedDict, total=False):
    """The payload of a `DocumentWorker` task, which has only fields."""

    fields: Fields | None
    customData: CustomData | None


@_no_unknown_keys
class FieldChange(TypedDict, total=False):
    """What a `DocumentWorker` result does to one field."""

    action: Required[Literal["add", "replace"]]
    values: list[Value] | None


@_no_unknown_keys
class FieldsResult(TypedDict, total=False):
    """The result of a `DocumentWorker` task."""

    fieldChanges: dict[str, FieldChange] | None
    failures: list[Failure] | None


def describe_first_error(error: ValidationError) -> str:
    """Say where the first error is and what it is, without quoting the document's text."""
    first = error.errors(include_url=False, include_input=False)[0]
    where = ".".join(map(str, first["loc"]))[-_SHOWN_CHARACTERS:]
    what = "No such key is known" if first["type"] == "extra_forbidden" else first["msg"]
    what = what.removeprefix("Value error, ")[: 2 * _SHOWN_CHARACTERS]
    return f"at {where!r}: {what}." if where else f"as a whole: {what}."
