"""Puts what went wrong in a job into the user's terms: a stable code, the page, the cause and the mend."""

import errno

from docmill.core.errors import CrashError, DocmillError, ExtractionError, OutageError
from docmill.isolation import JobCrashed, JobOutOfMemory, JobTimedOut


def explained(error: BaseException, page: int | None, *, in_ocr: bool) -> DocmillError:
    """`page` counts from 1, and is None if the file was not open yet."""
    subject = f"Page {page}" if page else "The file"
    step = "OCR" if in_ocr else "parsing"
    match error:
        case JobTimedOut():
            code, setting = ("OCR_PAGE_TIMEOUT", "ocr") if in_ocr else ("PARSE_TIMEOUT", "parse")
            cause = f"{step} timed out, as {error}. Raise {setting}_timeout_seconds, then send it again."
        case JobOutOfMemory():
            code, cause = "OUT_OF_MEMORY", f"{step} was stopped, as {error}. Raise memory_limit_mb, then send it again."
        case JobCrashed():
            return CrashError(f"{subject} could not be read: {step} crashed, as {error}. Try a new copy of the file.")
        case ExtractionError() if page:
            code, cause = error.code, error.message
        case DocmillError():
            return error
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return OutageError(f"The disk is full ({error}). Free some space.")
        case _:
            code, cause = "EXTRACTION_FAILED", f"{step} raised {type(error).__name__}: {error}. Please report this."
    return ExtractionError(code, f"{subject} could not be read: {cause}")
