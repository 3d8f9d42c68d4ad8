"""The JSON that Java workers accept, as checks that give plain data.

Like Jackson, they take null for any member, and a number or a boolean for text.
"""

import base64
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Required

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, GetPydanticSchema, ValidationError, with_config
from pydantic_core import core_schema
from typing_extensions import TypedDict  # pydantic cannot use the standard one before Python 3.12

from docmill.core.queue_names import REPLY_PREFIX

_SHOWN_CHARACTERS = 200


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
    """Raises ValueError for a name that the broker would refuse, so that its message would come back for ever."""
    if not name.isprintable() or len(name.encode()) > 255 or name.startswith(("amq.", REPLY_PREFIX)):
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
_closed = with_config(ConfigDict(extra="forbid"))


class Tracking(TypedDict, total=False):
    jobTaskId: Text | None
    lastStatusCheckTime: Annotated[Long, BeforeValidator(_epoch_milliseconds)] | None
    statusCheckIntervalMillis: Long | None
    statusCheckUrl: Text | None
    trackingPipe: Queue | None
    trackTo: Text | None


class Envelope(TypedDict, total=False):
    taskId: Required[Text]
    taskClassifier: Text | None
    taskApiVersion: Int | None
    taskData: Any
    context: dict[str, Annotated[Text, AfterValidator(_checked_base64)] | None] | None
    to: Queue | None
    tracking: Tracking | None
    correlationId: Text | None


@_closed
class Value(TypedDict, total=False):
    data: Text | None
    encoding: Literal["utf8", "base64", "storage_ref"] | None


Fields = dict[str, list[Value] | None]
CustomData = dict[str, Text | None]


@_closed
class Failure(TypedDict, total=False):
    failureId: Text | None
    failureMessage: Text | None
    failureStack: Text | None


@_closed
class Document(TypedDict, total=False):
    reference: Text | None
    fields: Fields | None
    failures: list[Failure] | None
    subdocuments: "list[Document] | None"


@_closed
class SetReference(TypedDict, total=False):
    value: Text | None


@_closed
class InsertSubdocument(TypedDict, total=False):
    index: Int | None
    subdocument: Document | None


@_closed
class UpdateSubdocument(TypedDict, total=False):
    index: Int | None
    reference: Text | None
    changes: "list[Change] | None"


@_closed
class RemoveSubdocument(TypedDict, total=False):
    index: Int | None
    reference: Text | None


@_closed
class Change(TypedDict, total=False):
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


@_closed
class LogEntry(TypedDict, total=False):
    name: Text | None
    changes: list[Change] | None


@_closed
class Script(TypedDict, total=False):
    name: Text | None
    engine: Text | None
    script: Text | None
    storageRef: Text | None
    url: Text | None


def _one_source(script: Script) -> Script:
    if sum(script.get(source) is not None for source in ("script", "storageRef", "url")) != 1:
        raise ValueError("A script needs exactly one of script, storageRef and url")
    return script


@_closed
class DocumentTask(TypedDict, total=False):
    document: Document | None
    changeLog: list[LogEntry] | None
    customData: CustomData | None
    scripts: list[Annotated[Script, AfterValidator(_one_source)]] | None


@_closed
class FieldsTask(TypedDict, total=False):
    fields: Fields | None
    customData: CustomData | None


@_closed
class FieldChange(TypedDict, total=False):
    action: Required[Literal["add", "replace"]]
    values: list[Value] | None


@_closed
class FieldsResult(TypedDict, total=False):
    fieldChanges: dict[str, FieldChange] | None
    failures: list[Failure] | None


def first_mistake(error: ValidationError) -> str:
    """Where the first mistake is and what it is, without the document's text."""
    mistake = error.errors(include_url=False, include_input=False)[0]
    where = ".".join(map(str, mistake["loc"]))[-_SHOWN_CHARACTERS:]
    what = "No such key is known" if mistake["type"] == "extra_forbidden" else mistake["msg"]
    what = what.removeprefix("Value error, ")[: 2 * _SHOWN_CHARACTERS]
    return f"at {where!r}: {what}." if where else f"as a whole: {what}."
