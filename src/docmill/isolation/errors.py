"""The errors that end a job together with its process."""

from docmill.core.errors import DocmillError, OutageError


class JobError(DocmillError):
    """The job's process is gone. The next job gets a new one."""


class JobCrashed(JobError):
    """The process died, or was killed from outside."""


class JobTimedOut(JobError):
    """The job ran past its time limit, and was killed."""


class JobOutOfMemory(JobError):
    """The process grew past its memory limit, and was killed."""


class StartError(OutageError):
    """No process could be started. The job is not at fault."""
