"""What a worker's child process runs. The parent names these functions, and never imports this module."""

import pickle

from docmill import isolation
from docmill.core.chain import actions_of
from docmill.core.execution import describe_error
from docmill.runtime.loading import load_worker
from docmill.runtime.runner import Runner, WorkerStartError

_runner: Runner


def set_up(target: str, action_index: int, pickled: bytes) -> None:
    """Load and start the worker. The settings are unpickled last, because their class is in the worker's module."""
    global _runner
    try:
        action = actions_of(load_worker(target))[action_index]
        settings, store, prepare = pickle.loads(pickled)
    except Exception as error:
        raise WorkerStartError(f"A new process cannot load {target}: {describe_error(error)}") from None
    if prepare:
        prepare()
    _runner = Runner(action, settings, store)
    _runner.start()


def call(method: str, *arguments: object) -> object:
    """Call a method of this process's Runner."""
    return getattr(_runner, method)(isolation, *arguments)
