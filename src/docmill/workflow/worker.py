"""The worker that stands at the start of a CAF workflow."""

import hashlib
import itertools
import json
import os
import re
import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from docmill.core.document import Document
from docmill.core.errors import ConfigError, DocmillError
from docmill.core.worker import DocumentWorker
from docmill.scripts.errors import ScriptError
from docmill.scripts.middleware import scripts_of
from docmill.settings.declaration import check_http_url
from docmill.workflow.checks import check_javascript
from docmill.workflow.definition import Argument, Code, Source, Workflow, read_workflow
from docmill.workflow.script import routing_script
from docmill.workflow.settings_service import SettingsService

_NAME = "CAF_WORKFLOW_NAME"
_SETTINGS = "CAF_WORKFLOW_SETTINGS"
_EXTRA_FAILURE_SUBFIELDS = "CAF_WORKFLOW_EXTRA_FAILURE_SUBFIELDS"
_LAST_UPDATE = "settingsServiceLastUpdateTimeMillis"
_JAVA_LONG = re.compile(r"[+-]?[0-9]{1,19}")
_SCRIPTS_PREFIX = "workflow-scripts"


def _from_environment(name: str) -> Any:
    return field(default_factory=lambda: os.environ.get(name, "").strip() or None)


@dataclass(frozen=True)
class WorkflowSettings:
    """Each is `worker.NAME` in the settings file. Its default is the Java workflow worker's environment variable."""

    workflows: str | None = _from_environment("CAF_WORKFLOW_WORKER_WORKFLOWS_DIRECTORY")
    """A folder of `NAME.yaml` files, or one such file."""
    context_script: str | None = _from_environment("CAF_WORKFLOW_WORKER_CONTEXT_JAVASCRIPT_PATH")
    settings_service_url: str | None = _from_environment("CAF_SETTINGS_SERVICE_URL")


class _Prepared(NamedTuple):
    """A workflow with its routing script, and the script's key in the data store."""

    workflow: Workflow
    script: str
    key: str


class WorkflowWorker(DocumentWorker):
    """Resolves a workflow's arguments, attaches its routing script, and sends the document to its first action.

    It replaces CAF's Java workflow worker, and runs only with `--wire caf`.
    """

    settings: WorkflowSettings
    process_subdocuments = False

    def start(self) -> None:
        context = _read_context(self.settings.context_script)
        workflows = [read_workflow(path) for path in _workflow_files(self.settings.workflows)]
        check_javascript(workflows, context, self.store)
        users = [workflow.name for workflow in workflows if workflow.uses_settings_service]
        self._service = self._connect(users[0]) if users else None
        self._prepared = {workflow.name: self._prepare(workflow, context) for workflow in workflows}

    def check_health(self) -> None:
        if self._service:
            self._service.check()

    def process_document(self, document: Document) -> None:
        if (scripts := scripts_of(document)) is None:
            raise DocmillError("The workflow worker runs only by itself, with `docmill run --wire caf`.")
        custom_data = document.custom_data
        if "tenantId" in custom_data:
            document.response.custom_data["tenantId"] = custom_data["tenantId"]
        document.response.custom_data["correlationId"] = custom_data.get("correlationId", str(uuid.uuid4()))
        if not (prepared := self._choose(document)):
            return
        last_update = custom_data.get(_LAST_UPDATE)
        if last_update and not _JAVA_LONG.fullmatch(last_update):
            message = f"The custom data {_LAST_UPDATE} is not a whole number. Fix the task's sender."
            document.add_failure("WORKFLOW_CUSTOM_DATA_INVALID", message)
            return
        # An action's failure queue may send a poison task back. It has its settings, and has lost its custom data.
        # A document that arrives with a workflowName never keeps its own settings, which could be another tenant's.
        if "workflowName" in custom_data or not document.field(_SETTINGS):
            subfields = _extra_failure_subfields(document)
            document.field(_EXTRA_FAILURE_SUBFIELDS).set(*[_to_json(subfields)] if subfields else [])
            updated_millis = int(last_update) if last_update else None
            values = {each.name: self._resolve(each, document, updated_millis) for each in prepared.workflow.arguments}
            document.field(_SETTINGS).set(_to_json({name: value for name, value in values.items() if value}))
        try:
            # The "after" hooks of this copy route the task. The next worker loads the stored one.
            scripts.load(scripts.add({"name": "temp-workflow.js", "script": prepared.script}))
            scripts.add({"name": "workflow.js", "storageRef": prepared.key}).installed = True
        except ScriptError as error:
            document.add_failure("WORKFLOW_SCRIPT_EXCEPTION", str(error))

    def _connect(self, workflow_name: str) -> SettingsService | None:
        if not self.settings.settings_service_url:
            raise ConfigError(
                f"The workflow {workflow_name!r} uses the settings service. Set CAF_SETTINGS_SERVICE_URL."
            )
        try:
            return SettingsService(check_http_url(self.settings.settings_service_url))
        except ValueError as error:
            raise ConfigError(f"CAF_SETTINGS_SERVICE_URL is wrong: {error}.") from None

    def _prepare(self, workflow: Workflow, context: Code | None) -> _Prepared:
        """Stored scripts are never deleted, because tasks in flight need them. A restart reuses the same key."""
        script = routing_script(workflow, context.text if context else "", os.environ)
        content = script.encode()
        if write_at := getattr(self.store, "write_at", None):
            key = f"{_SCRIPTS_PREFIX}/{hashlib.sha256(content).hexdigest()}"
            write_at(key, content)
        else:
            key = self.store.write(content, prefix=_SCRIPTS_PREFIX).key
        return _Prepared(workflow, script, key)

    def _choose(self, document: Document) -> _Prepared | None:
        """Return the document's workflow, or add a failure. The messages are those of the Java worker."""
        names = document.field(_NAME)
        if name := document.custom_data.get("workflowName"):
            names.set(name)
        if not names.values:
            document.add_failure("WORKFLOW_NOT_SPECIFIED", "Workflow could not be retrieved from custom data.")
            return None
        if len(names.raw_values) > 1:
            document.add_failure(
                "WORKFLOW_MULTIPLE_WORKFLOWS", f"More than one workflow name was found in {_NAME} field."
            )
        if (prepared := self._prepared.get(names.values[0])) is None:
            reference = "null" if document.reference is None else document.reference
            message = f"Workflow [{names.values[0]}] is not available for document [{reference}]."
            document.add_failure("WORKFLOW_NOT_FOUND", message)
        return prepared

    def _resolve(self, argument: Argument, document: Document, updated_millis: int | None) -> str | None:
        values = (self._value_in(source, document, updated_millis) for source in argument.sources)
        return next(filter(None, values), argument.default)

    def _value_in(self, source: Source, document: Document, updated_millis: int | None) -> str | None:
        if source.type == "FIELD":
            return next(iter(document.field(source.name).values), None)
        if source.type == "CUSTOM_DATA":
            return document.custom_data.get(source.name)
        return self._service.resolve(source.name, source.scopes, document, updated_millis) if self._service else None


def _workflow_files(location: str | None) -> list[Path]:
    if not location:
        raise ConfigError("No workflows are named. Set CAF_WORKFLOW_WORKER_WORKFLOWS_DIRECTORY, or worker.workflows.")
    path = Path(location)
    if not path.is_dir():
        return [path]
    # Editors and macOS leave hidden files beside the real ones.
    if not (files := sorted(each for each in path.glob("*.yaml") if not each.name.startswith("."))):
        raise ConfigError(f"The folder {path} has no workflow. Name each file NAME.yaml.")
    return files


def _read_context(location: str | None) -> Code | None:
    if not location:
        return None
    try:
        return Code(Path(location).read_text(encoding="utf-8-sig"), Path(location), line=1, keeps_lines=True)
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"Cannot read the context script {location}: {error}. It must be UTF-8 text.") from None


def _extra_failure_subfields(document: Document) -> dict[str, str]:
    """Collect the numbered pairs in the custom data. A key without a value is skipped."""
    subfields = {}
    for number in itertools.count():
        if (key := document.custom_data.get(f"extraFailuresSubfieldKey{number}")) is None:
            break
        if (value := document.custom_data.get(f"extraFailuresSubfieldValue{number}")) is not None:
            subfields[key] = value
    return subfields


def _to_json(values: dict[str, str]) -> str:
    return json.dumps(values, ensure_ascii=False, separators=(",", ":"))
