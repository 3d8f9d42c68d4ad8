"""Build the script that routes a workflow's tasks."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

from docmill.core.document import Data
from docmill.workflow.definition import Workflow, WorkflowAction

_HAS_QUOTES = re.compile(r"\".*\"|'.*'")


def is_expression(custom_data_value: str) -> bool:
    """As in CAF, a value with a pair of quotes is JavaScript, and any other is the name of an argument."""
    return bool(_HAS_QUOTES.search(custom_data_value))


def queue_of(action_name: str, environment: Mapping[str, str]) -> str:
    return environment.get(f"CAF_WORKFLOW_ACTION_{action_name.upper()}_INPUT_QUEUE") or f"{action_name}-in"


def condition_function(text: str) -> str:
    """Wrap a condition, so that what it declares stays local. Its text starts on the second line."""
    return f"function (document, args) {{\n{text}\n;return condition(document, args); }}"


def routing_script(workflow: Workflow, context: str, environment: Mapping[str, str]) -> str:
    """The context script can replace `addFailures`, but nothing in routing.js."""
    actions = [_action_data(action, environment) for action in workflow.actions]
    parts = [
        f"var ACTIONS = {json.dumps(actions)};",
        *(
            f"ACTIONS[{index}].condition = {condition_function(action.condition.text)};"
            for index, action in enumerate(workflow.actions)
            if action.condition
        ),
        # This is text, because the scripts of actions evaluate it too.
        f"var ADD_FAILURES_SOURCE = {json.dumps(_own_source('add_failures.js'))};",
        f"var thisScriptObject = ADD_FAILURES_SOURCE + {json.dumps(context)};",
        f"{context}\n;",
        _own_source("routing.js"),
    ]
    return "\n".join(parts)


def _action_data(action: WorkflowAction, environment: Mapping[str, str]) -> Data:
    return {
        "name": action.name,
        "queueName": queue_of(action.name, environment),
        "customData": {
            key: {"expression" if is_expression(value.text) else "argument": value.text}
            for key, value in action.custom_data.items()
        },
        "scripts": [{"name": name, "script": code.text} for name, code in action.scripts],
        "terminateOnFailure": action.terminate_on_failure,
        "applyMessagePrioritization": action.prioritize,
    }


def _own_source(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
