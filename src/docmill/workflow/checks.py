"""Find the mistakes in a workflow's JavaScript at the start, and name their files and lines."""

import difflib
import json
import re
from collections.abc import Sequence
from contextlib import closing

from docmill.core.document import Document
from docmill.core.errors import ConfigError
from docmill.core.worker import DataStore
from docmill.scripts.engine import model_source
from docmill.scripts.errors import ScriptError, ScriptLimitError
from docmill.scripts.options import ScriptOptions
from docmill.scripts.process import EngineProcess
from docmill.scripts.task_scripts import TaskScripts
from docmill.workflow.calls import undeclared_calls, words_in
from docmill.workflow.definition import Code, Workflow
from docmill.workflow.script import condition_function, is_expression, routing_script

_DECLARES_CONDITION = re.compile(r"function\s+condition\s*\(")
_LINE_IN_STACK = re.compile(r"\bline (\d+)")
_COMPILED = "The script compiled."
_HOLDS = "The test holds."
_TIMEOUT_SECONDS = 10  # A condition takes microseconds, so only an endless loop gets this far.
_MODEL_FILES = ("core", "documents", "scripts", "streams", "java", "bytes")
_MISSPELLING_SIMILARITY = 0.85  # A method that is less like one of ours may be one that only Java actions have.
# Evaluating a keyword such as `if` is a SyntaxError.
_IS_UNKNOWN_FUNCTION = "name => { try { (0, eval)(name); } catch (error) { return error instanceof ReferenceError; } }"
_IS_UNKNOWN_METHOD = (
    "name => !Object.getOwnPropertyNames(globalThis).map(key => Object(globalThis[key]))"
    ".some(owner => name in owner || name in Object(owner.prototype))"
)
_OPTIONS = ScriptOptions(
    worker_name="check", worker_version="0", success_queue="out", failure_queue="out", timeout_seconds=_TIMEOUT_SECONDS
)


def check_javascript(workflows: Sequence[Workflow], context: Code | None, store: DataStore) -> None:
    """Compile each piece, and look for undefined names in conditions and custom data. Raises ConfigError."""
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
        expressions = {
            f"The custom data {key!r} of {action.name!r}": value
            for action in workflow.actions
            for key, value in action.custom_data.items()
            if is_expression(value.text)
        }
        for what, code in expressions.items():
            self.check_syntax(code, what)
        for action in workflow.actions:
            for _, code in action.scripts:
                self.check_syntax(code, f"A script of {action.name!r}")
        script = routing_script(workflow, context.text if context else "", {})
        if context and (error := self._load(script)):
            lines_before = script.rpartition(f"\n{context.text}\n;")[0].count("\n") + 1
            raise _mistake(context, "The context script", error, lines_before)
        for what, code in conditions.items():
            self._check_calls(code, what, script, context)
            error = self._load(f"{script}({condition_function(code.text)})(thisScript.getTask().getDocument(), {{}});")
            if isinstance(error, ScriptLimitError):
                raise ConfigError(f"{code.place()}: {what} does not end on an empty document. Look for a loop.")
            # Any other error may come from the lack of fields and arguments.
            if error and "ReferenceError: " in str(error):
                raise _mistake(code, what, error, script.count("\n") + 1)
        for what, code in expressions.items():
            error = self._load(f"{script}evaluateCustomData({{}}, {json.dumps(code.text)});")
            if error and "ReferenceError: " in str(error):
                raise ConfigError(f"{code.place()}: {what} is wrong: {_cause(error)}. An argument is `args.NAME`.")

    def check_syntax(self, code: Code, what: str) -> None:
        # The whole text is compiled before its first statement runs.
        error = self._load(f"throw {_COMPILED!r}; {code.text}")
        if error and not str(error).endswith(_COMPILED):
            raise _mistake(code, what, error)

    def _check_calls(self, code: Code, what: str, script: str, context: Code | None) -> None:
        """An empty document rarely gets past the first `&&`, so the calls are also looked up without running them."""
        context_words = set(words_in(context.text if context else ""))
        methods = {word for name in _MODEL_FILES for word in words_in(model_source(name))}
        for call in undeclared_calls(code.text):
            if call.name in context_words or (call.is_method and call.name in methods):
                continue
            where = f"{code.place(call.line)}: {what} is wrong"
            if call.is_method:
                nearest = difflib.get_close_matches(call.name, methods, n=1, cutoff=_MISSPELLING_SIMILARITY)
                if nearest and self._holds(script, _IS_UNKNOWN_METHOD, call.name):
                    raise ConfigError(f"{where}: There is no method {call.name}. Did you mean `{nearest[0]}`?")
            elif self._holds(script, _IS_UNKNOWN_FUNCTION, call.name):
                raise ConfigError(f"{where}: ReferenceError: {call.name} is not defined")

    def _holds(self, script: str, test: str, name: str) -> bool:
        error = self._load(f"{script}if (({test})({json.dumps(name)})) throw {_HOLDS!r};")
        return error is not None and _cause(error) == _HOLDS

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
    return ConfigError(f"{code.place(line)}: {what} is wrong: {_cause(error)}")


def _cause(error: Exception) -> str:
    return str(error).rpartition("did not load: ")[2]
