"""Decide what becomes of the scripts in a task, and which scripts go into its reply."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from docmill.core.document import Data
from docmill.core.middleware import Middleware
from docmill.wire.base import BadMessage
from docmill.wire.caf.envelope import INVALID_TASK
from docmill.wire.caf.payloads import DOCUMENT_TASK

_ENGINE = "GRAAL_JS"
_SOURCES = {"script", "storageRef", "url"}

# An error quotes only this much of what came in the message.
_SHOWN_CHARACTERS = 100
_SHOWN_SCRIPTS = 10


@dataclass(frozen=True)
class ScriptPolicy:
    """Carries out the setting `caf_scripts`."""

    mode: Literal["fail", "pass", "run"] = "fail"
    make_middleware: Callable[[Sequence[Data]], Middleware] | None = None
    """Makes what runs a task's scripts. When the task is done, its `installed` holds the reply's scripts."""
    known_urls: Collection[str] = ()
    worker_has_scripts: bool = False
    """Whether the worker loads scripts of its own, so that every task needs the middleware."""

    def middleware_for(self, classifier: str, payload: Data) -> Middleware | None:
        """Raises BadMessage for a task that must be refused."""
        entries = [entry for entry in payload["scripts"] if entry is not None] if "scripts" in payload else ()
        if self.worker_has_scripts and classifier != DOCUMENT_TASK:
            raise BadMessage(f"A workflow cannot route a {classifier} task. Send a {DOCUMENT_TASK}.", code=INVALID_TASK)
        if entries and self.mode == "fail":
            names = ", ".join(_name(entry) for entry in entries[:_SHOWN_SCRIPTS])
            raise BadMessage(
                f"SCRIPTS_NOT_SUPPORTED: The task carries scripts ({names}), and caf_scripts is 'fail'. "
                "Set caf_scripts=run to run them, or caf_scripts=pass to pass them on without running them.",
                code="SCRIPTS_NOT_SUPPORTED",
            )
        will_run = bool(entries) and self.mode == "run"
        if will_run:
            for entry in entries:
                self._check(entry)
        return self.make_middleware(entries) if self.make_middleware and (will_run or self.worker_has_scripts) else None

    def for_reply(self, payload: Data, middleware: Middleware | None) -> Sequence[Data]:
        """A task whose scripts did not get to finish, such as a poison one, has no middleware and loses them."""
        if middleware is not None:
            return getattr(middleware, "installed", ())
        return payload.get("scripts", ()) if self.mode == "pass" else ()

    def _check(self, entry: Data) -> None:
        if entry.keys() & _SOURCES and entry.get("engine") != _ENGINE:
            raise BadMessage(f"The script {_name(entry)} needs the engine {_ENGINE}.", code=INVALID_TASK)
        if "url" in entry and entry["url"] not in self.known_urls:
            raise BadMessage(
                f"SCRIPT_URL_NOT_LISTED: The script {_name(entry)} has a URL, and docmill never opens one. "
                "Map that URL to a local file in caf_script_urls.",
                code="SCRIPT_URL_NOT_LISTED",
            )


def _name(entry: Data) -> str:
    return repr(entry.get("name", "")[:_SHOWN_CHARACTERS])
