"""Turns the settings for CAF's scripts into a ScriptPolicy for one worker."""

import os
from functools import partial
from pathlib import Path

from docmill.core.action_spec import Worker
from docmill.core.errors import ConfigError
from docmill.core.whole_chain import as_one_worker
from docmill.core.worker import BulkDocumentWorker
from docmill.scripts.middleware import ScriptMiddleware
from docmill.scripts.options import MAX_MEMORY_MB, ScriptOptions
from docmill.settings.caf import CafSettings
from docmill.settings.loading import Config
from docmill.wire.caf.replies import ReplyBuilder
from docmill.wire.caf.scripts import ScriptPolicy
from docmill.workflow.worker import WorkflowWorker

_TRIAL_SECONDS = 10  # Whoever tries a script should not wait for the default time limit to learn of an endless loop.


def is_workflow_worker(worker: Worker) -> bool:
    return isinstance(worker, WorkflowWorker) or (isinstance(worker, type) and issubclass(worker, WorkflowWorker))


def runs_scripts(config: Config) -> bool:
    """If so, a chain must be run through `as_one_worker`."""
    return config.parse(CafSettings).caf_scripts == "run"


def script_policy(config: Config, replies: ReplyBuilder, worker: Worker, *, in_process: bool = False) -> ScriptPolicy:
    """`in_process` says that the worker runs here, and not in a child."""
    settings = config.settings
    caf = config.parse(CafSettings)
    if caf.caf_scripts != "run" and not is_workflow_worker(worker):
        return ScriptPolicy(caf.caf_scripts)
    worker = as_one_worker(worker)
    is_trial = in_process and "document_timeout_seconds" not in config.values
    batch_time = getattr(worker, "max_batch_time", BulkDocumentWorker.max_batch_time)
    options = ScriptOptions(
        worker_name=replies.name,
        worker_version=replies.version,
        success_queue=replies.output_queue,
        failure_queue=replies.failure_queue,
        timeout_seconds=_TRIAL_SECONDS if is_trial else settings.document_timeout_seconds,
        needs_process=in_process or worker.threads > 0,
        process_subdocuments=worker.process_subdocuments,
        max_batch_size=settings.max_batch_size or getattr(worker, "max_batch_size", BulkDocumentWorker.max_batch_size),
        max_batch_time=batch_time if settings.max_batch_time is None else settings.max_batch_time,
        # A script that stops at its own limit fails its task at once. At the process's limit, it would be retried.
        memory_limit_mb=min(MAX_MEMORY_MB, settings.memory_limit_mb // 4),
        environment={name: os.environ[name] for name in caf.caf_script_variables if name in os.environ},
        file_by_url={
            url: str(Path(path).resolve()) for url, _, path in (pair.rpartition("=") for pair in caf.caf_script_urls)
        },
    )
    for url, path in options.file_by_url.items():
        if not os.access(path, os.R_OK) or Path(path).is_dir():
            raise ConfigError(f"Setting caf_script_urls: {path}, the copy of {url}, is no readable file.")
    make_middleware = partial(ScriptMiddleware, options, run=caf.caf_scripts == "run")
    return ScriptPolicy(caf.caf_scripts, make_middleware, options.file_by_url.keys(), is_workflow_worker(worker))
