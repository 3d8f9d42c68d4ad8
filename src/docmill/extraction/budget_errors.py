"""The refusals of an input that is past its budget. Formats raise them too, when they can tell early."""

from docmill.core.errors import ExtractionError
from docmill.settings.extraction import Options


class BudgetExceeded(ExtractionError):
    """The input as a whole is past a limit. This refuses all of it, not only the attachment that was being read."""


def nested_too_deep(options: Options) -> BudgetExceeded:
    return BudgetExceeded(
        "FILE_TOO_LARGE",
        f"The file has parts nested more than {options.max_attachment_depth} deep. "
        "Send them one by one, or raise max_attachment_depth.",
    )


def too_many_files(options: Options) -> BudgetExceeded:
    return BudgetExceeded(
        "FILE_TOO_LARGE",
        f"The file holds more than {options.max_attachments} files. Split it, or raise max_attachments.",
    )


def too_many_bytes(options: Options) -> BudgetExceeded:
    return BudgetExceeded(
        "FILE_TOO_LARGE",
        f"The files in it have more than {options.max_file_bytes} bytes when decompressed. "
        "Split the file, or raise max_file_bytes.",
    )
