"""The ways in which a script fails."""

from docmill.core.errors import DocmillError


class ScriptError(DocmillError):
    """A script threw, did not load, or misused the object model. Other scripts get it in `onError`."""

    def __init__(self, message: str, script_stack: str = "") -> None:
        super().__init__(message)
        self.script_stack = script_stack
        if script_stack:
            self.add_note(script_stack)


class ScriptLimitError(DocmillError):
    """A task's scripts passed a limit. No script can catch this, and none of them runs again."""
