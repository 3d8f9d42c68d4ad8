"""Find the mistakes in a workflow's JavaScript at the start, and name their files and lines."""

import re
from collections.abc import Sequence
from contextlib import closing

from docmill.core.document import Document
from docmill.core.errors import ConfigError
from docmill.core.worker import DataStore
from docmill.scripts.errors import ScriptError, ScriptLimitError
from docmill.scripts.options import ScriptOptions
from docmill.scripts.process import EngineProcess
from docmill.scripts.task_scripts import TaskScripts
from docmill.workflow.definition import Code, Workflow
from docmill.workflow.script import condition_function, is_expression, routing_script

_DECLARES_CONDITION = re.compile(r"function\s+condition\s*\(")
_LINE_IN_STACK = re.compile(r"\bline (\d+)")
_COMPILED = "The script compiled."
_TIMEOUT_SECONDS = 10  # A condition takes microseconds, so only an endless loop gets this far.
_OPTIONS = ScriptOptions(
    worker_name="check", worker_version="0", success_queue="out", failure_queue="out", timeout_seconds=_TIMEOUT_SECONDS
)


def check_javascript(workflows: Sequence[Workflow], context: Code | None, store: DataStore) -> None:
    """Compile each piece, and call each condition on an empty document to find undefined names. Raises ConfigError."""
    with closing(EngineProcess(_OPTIONS.memory_limit_mb, _TIMEOUT_SECONDS)) as engine:
        checker = _Checker(engine, store)
        if context:
            checker.check_syntax(context, "The context script")
        for workflow in workflows:
            checker.check_workflow(workflow, context)


class _Checker:
    """Loads each piece as a script of its own, in a process that can be killed."""

    def __init__(self, engine: EngineProcess, store: DataStore) -> None:
        self._engine = engine
        self._store = store

    def check_workflow(self, workflow: Workflow, context: Code | None) -> None:
        conditions = {f"The condition of {each.name!r}": each.condition for each in workflow.actions if each.condition}
        for what, code in conditions.items():
            self.check_syntax(code, what)
            if not _DECLARES_CONDITION.search(code.text):
                raise ConfigError(f"{code.place()}: {what} must declare `function condition(document, args)`.")
        for action in workflow.actions:
            for key, value in action.custom_data.items():
                if is_expression(value.text):
                    self.check_syntax(value, f"The custom data {key!r} of {action.name!r}")
            for _, code in action.scripts:
                self.check_syntax(code, f"A script of {action.name!r}")
        script = routing_script(workflow, context.text if context else "", {})
        if context and (error := self._load(script)):
            lines_before = script.rpartition(f"\n{context.text}\n;")[0].count("\n") + 1
            raise _mistake(context, "The context script", error, lines_before)
        for what, code in conditions.items():
            error = self._load(f"{script}({condition_function(code.text)})(thisScript.getTask().getDocument(), {{}});")
            # Any other error may come from the lack of fields and arguments.
            if error and "ReferenceError: " in str(error):
                raise _mistake(code, what, error, script.count("\n") + 1)

    def check_syntax(self, code: Code, what: str) -> None:
        # The whole text is compiled before its first statement runs.
        error = self._load(f"throw {_COMPILED!r}; {code.text}")
        if error and not str(error).endswith(_COMPILED):
            raise _mistake(code, what, error)

    def _load(self, text: str) -> Exception | None:
        with closing(TaskScripts(Document({}, {}), self._store, _OPTIONS, self._engine)) as scripts:
            try:
                scripts.load(scripts.add({"name": "check", "script": text}))
            except (ScriptError, ScriptLimitError) as error:
                return error
        return None


def _mistake(code: Code, what: str, error: Exception, lines_before: int = 0) -> ConfigError:
    found = _LINE_IN_STACK.search(getattr(error, "script_stack", ""))
    line = int(found[1]) - lines_before if found else 1
    line = max(1, min(line, len(code.text.splitlines())))
    return ConfigError(f"{code.place(line)}: {what} is wrong: {str(error).rpartition('did not load: ')[2]}")
