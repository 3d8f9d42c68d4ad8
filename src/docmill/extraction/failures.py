"""Puts a job's error into the user's terms: a stable code, the page, the cause and the fix."""

import errno

from docmill.core.errors import CrashError, DocmillError, ExtractionError, OutageError
from docmill.isolation import JobCrashed, JobOutOfMemory, JobTimedOut


def explain(error: Exception, page_number: int | None, *, is_ocr: bool) -> DocmillError:
    """Return the error for the caller. `page_number` is None if the job had not come to any page."""
    subject = f"Page {page_number}" if page_number else "The file"
    step = "OCR" if is_ocr else "parsing"
    match error:
        case JobTimedOut():
            code = "OCR_PAGE_TIMEOUT" if is_ocr else "PARSE_TIMEOUT"
            setting = "ocr_timeout_seconds" if is_ocr else "parse_timeout_seconds"
            cause = f"{step} timed out, as {error}. Raise {setting}, then send it again."
        case JobOutOfMemory():
            code = "OUT_OF_MEMORY"
            cause = f"{step} was stopped, as {error}. Raise memory_limit_mb, then send it again."
        case JobCrashed():
            return CrashError(f"{subject} could not be read: {step} crashed, as {error}. Try a new copy of the file.")
        case ExtractionError() if page_number:
            code = error.code
            cause = error.message
        case DocmillError():
            return error
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return OutageError(f"The disk is full ({error}). Free some space.")
        case _:
            code = "EXTRACTION_FAILED"
            cause = f"{step} raised {type(error).__name__}: {error}. Please report this."
    return ExtractionError(code, f"{subject} could not be read: {cause}")
