"""The metrics that the extractor adds to the runtime's."""

from prometheus_client import Counter, Histogram

PAGES = Counter("docmill_pages", "Pages read, by method.", ["method"])
WARNED_PAGES = Counter("docmill_warned_pages", "Pages read that have a warning.")
WARNINGS = Counter("docmill_warnings", "Warnings on the pages read.")
DOUBTFUL_NUMBERS = Counter("docmill_doubtful_numbers", "Numbers that may be misread, on the pages read.")
TEXTS = Counter("docmill_texts", "Texts written, and those that were there already.", ["origin"])
RESTARTS = Counter("docmill_extractor_restarts", "Reading processes that were lost, by cause.", ["cause"])
_STAGES = Histogram(
    "docmill_extractor_stage_seconds",
    "Time that a document spends in each stage, waits included.",
    ["stage"],
    buckets=(0.005, 0.02, 0.1, 0.5, 2, 10, 60, 300),
)
LOOKUP = _STAGES.labels("lookup")
DOWNLOAD = _STAGES.labels("download")
EXTRACT = _STAGES.labels("extract")
UPLOAD = _STAGES.labels("upload")
