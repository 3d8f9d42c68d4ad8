"""The counts of warnings and doubtful numbers, in fields, stored metadata and metrics."""

from prometheus_client import REGISTRY

from tests.support.files import image_file, raw_pdf, shown
from tests.text_extractor.driver import pdf

TEXT = "extracted-text/a.txt"


def counts(result):
    return result.get("WARNING_COUNT"), result.get("DOUBTFUL_NUMBERS")


def metrics():
    return [REGISTRY.get_sample_value(f"docmill_{name}_total") for name in ("warnings", "doubtful_numbers")]


def test_a_repeated_command_gives_the_same_counts_and_is_not_counted_again(extractor):
    warnings, numbers = metrics()
    first = extractor.extract("a.png", image_file("Date 2025-13-45\nTime 25:61:00\nTotal 13.45"))
    assert counts(first) == ("1", "2")
    assert extractor.extract("a.png") == first
    assert metrics() == [warnings + 1, numbers + 2]


def test_digital_text_has_no_doubtful_numbers(extractor):
    assert counts(extractor.extract("a.pdf", pdf("Date 2025-13-45"))) == ("0", "0")
    assert counts(extractor.extract("b.pdf", raw_pdf(b"", shown("two"), b""))) == ("2", "0")


def test_a_text_that_was_stored_without_counts_is_kept_and_is_not_said_to_have_none(extractor):
    extractor.extract("a.pdf", pdf("Alpha"))
    metadata = dict(extractor.store.stat(extractor.bucket, TEXT).metadata)
    for name in ("docmill-warnings", "docmill-doubtful-numbers", "docmill-ocr-language"):
        del metadata[name]
    for stored in (metadata, {}):
        extractor.put(TEXT, b"Earlier", metadata=stored)
        result = extractor.extract("a.pdf")
        assert (result["TEXT"], counts(result)) == ("Earlier", (None, None))
