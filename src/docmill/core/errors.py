"""The errors that cross docmill's parts. Each message names the cause and the fix."""


class DocmillError(Exception):
    """The base of every error that docmill raises on purpose."""


class TransientError(DocmillError):
    """Another attempt could succeed, so the task goes back on the queue.

    The worker's changes are thrown away. Waits grow with each attempt, up to `retry_limit`. If the
    worker's health check fails too, consuming pauses instead, and no retry is spent.
    """


class OutageError(TransientError):
    """No document can succeed just now, whatever a health check says: a full disk, for one."""


class SuspectedOutageError(TransientError):
    """It is not known yet whether the trouble is one tenant's or an outage.

    The document waits and spends no retry, as in an outage, but consuming goes on for the other documents.
    """


class CrashError(TransientError):
    """The process that worked on a document died. The document gets three tries, and consuming goes on."""

    def __init__(self, message: str, code: str = "PROCESS_CRASHED") -> None:
        super().__init__(message)
        self.code = code


class ConfigError(DocmillError):
    """A setting is wrong, or something that it asks for is not installed."""


class ExtractionError(DocmillError):
    """A file was refused. `code` is stable, and listed in the docs."""

    _unread_attachments = 0  # How many had been found in the file when it was refused.

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class BrokerError(DocmillError):
    """The broker refused this message or request. Others may still succeed."""


class BrokerUnavailableError(BrokerError):
    """The broker cannot take any message just now, so the failure says nothing about this one.

    There is no connection, it was lost before the confirmation, the broker has a resource alarm, or the embedded
    queue's disk is full or unusable.
    """


class MessageTooLargeError(BrokerError):
    """A message is over the broker's size limit. Sending it again cannot succeed."""


class QueueGoneError(BrokerError):
    """A private reply queue no longer exists: whoever waited on it has left."""
