"""Calls a worker's own code, wherever that runs, and turns what happens into plain results."""

import errno
import threading
import time
import traceback
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from docmill.core.batch import Batch
from docmill.core.chain import Action
from docmill.core.document import Data, Document, Response, changes_of
from docmill.core.document.values import text
from docmill.core.errors import CrashError, DocmillError, OutageError, TransientError
from docmill.core.worker import BulkDocumentWorker, DataStore, DocumentWorker

Item = tuple[Data, Mapping[str, str]]
"""A task's document and custom data."""

_CHUNK_SECONDS = 0.05


class Result(NamedTuple):
    kind: Literal["done", "raised", "transient", "outage", "crash"]
    changes: Sequence[Data] = ()
    response: Response | None = None
    code: str = ""
    message: str = ""
    stack: str | None = None


class Line(Protocol):
    """Back to the stage, while a call is in progress."""

    def ask(self, question: Any) -> Any: ...

    def report(self, progress: Any) -> None: ...


class WorkerBroken(OutageError):
    """A worker's `start` failed in a way that waiting is unlikely to mend. At the first start, that is fatal."""


class Runner:
    """One instance of an action's worker. A host calls these methods by name."""

    def __init__(self, action: Action, settings: object, store: DataStore) -> None:
        self._action, self._settings, self._store = action, settings, store
        self._lock = threading.Lock()
        self._worker: DocumentWorker | None = None

    def start(self) -> DocumentWorker:
        with self._lock:
            if self._worker is None:
                try:
                    worker = self._action._instance()
                    if self._settings is not None:
                        worker.settings = self._settings
                    worker.store = self._store
                    worker.start()
                except (TransientError, ConnectionError, TimeoutError) as error:
                    raise OutageError(f"{self._action._name} cannot start yet: {_describe(error)}") from None
                except Exception as error:
                    why = str(error) if isinstance(error, DocmillError) else f"\n{traceback.format_exc(-3).rstrip()}"
                    raise WorkerBroken(f"{self._action._name} cannot start: {why}") from None
                self._worker = worker
            return self._worker

    def check(self, _: Line) -> str | None:
        """Why the worker is unhealthy, if it is."""
        worker = self.start()
        try:
            if check_store := getattr(self._store, "check", None):
                check_store()
            if worker.check_health() is False:  # type: ignore[func-returns-value]
                return "check_health returned False."
        except Exception as error:
            return _describe(error)
        return None

    def close(self, _: Line) -> None:
        with self._lock:
            worker, self._worker = self._worker, None
        if worker is not None:
            worker.close()

    def each(self, line: Line, items: Sequence[Item]) -> Result | None:
        """Report a result for one item after another, and stop early so that a slow one does not hold up the rest.

        A result that needs the stage's judgement is returned instead, and ends the call.
        """
        process = self.start().process_document
        until = time.monotonic() + _CHUNK_SECONDS
        for item in items:
            root = Document(*item)
            try:
                for document in self._action._documents(root):
                    process(document)
                line.report(_done(root))
            except Exception as error:
                result = _trouble(error)
                if result.kind != "raised":
                    return result
                try:
                    line.report(result._replace(changes=changes_of(root), response=_response(root)))
                except Exception:  # the changes themselves are the trouble: nested without end, for one
                    line.report(result)
            if time.monotonic() > until:
                break
        return None

    def batch(self, line: Line, items: Sequence[Item], max_size: int) -> tuple[int, list[Result] | Result]:
        """How many items were admitted, and a result for each, or the one trouble that befell them all."""
        worker = self.start()
        assert isinstance(worker, BulkDocumentWorker)
        offered = deque(items)
        roots: list[Document] = []

        def admit(room: int) -> list[Document] | None:
            if not offered:
                offered.extend(line.ask(room))
            if not offered:
                return None
            roots.append(Document(*offered.popleft()))
            return list(self._action._documents(roots[-1]))

        batch = Batch(admit, max_size)
        try:
            worker.process_documents(batch)
            return len(roots), [_done(root) for root in roots]
        except Exception as error:
            return len(roots), _trouble(error)
        finally:
            batch.close()


def _done(root: Document) -> Result:
    return Result("done", changes_of(root), _response(root))


def _response(root: Document) -> Response | None:
    if (response := root._response) is None:
        return None
    queues = (q if q is None else text(q, "A queue's name") for q in (response.success_queue, response.failure_queue))
    custom_data = {text(k, "A key of custom data"): text(v, "Custom data") for k, v in response.custom_data.items()}
    return Response(custom_data, *queues)


def _trouble(error: Exception) -> Result:
    if _disk_is_full(error) or isinstance(error, OutageError):
        return Result("outage", message=_describe(error))
    if isinstance(error, CrashError):
        return Result("crash", code=error.code, message=str(error))
    if isinstance(error, MemoryError):
        return Result("crash", code="OUT_OF_MEMORY", message="The worker asked for more memory than there is.")
    if isinstance(error, TransientError):
        return Result("transient", message=_describe(error))
    stack = "".join(traceback.format_exception(error))
    return Result("raised", code="WORKER_ERROR", message=_describe(error), stack=stack)


def _disk_is_full(error: BaseException) -> bool:
    causes: list[Any] = [error, error.__cause__]
    return any(isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT) for cause in causes)


def _describe(error: Exception) -> str:
    if isinstance(error, DocmillError) and error.args:
        return str(error)
    return traceback.format_exception_only(error)[0].strip()


_runner: Runner


def set_up(target: str, index: int, pickled: bytes) -> None:
    """In a new child. The settings are unpickled last, because their class lies in the worker's module."""
    import pickle

    from docmill.core.chain import actions_of
    from docmill.runtime.loading import load_worker

    global _runner
    try:
        action = actions_of(load_worker(target))[index]
        settings, store, prepare = pickle.loads(pickled)
    except Exception as error:
        raise WorkerBroken(f"A new process cannot load {target}: {_describe(error)}") from None
    if prepare:
        prepare()
    _runner = Runner(action, settings, store)
    _runner.start()


def call(method: str, *arguments: object) -> object:
    """In a child that is set up."""
    from docmill import isolation

    return getattr(_runner, method)(isolation, *arguments)
