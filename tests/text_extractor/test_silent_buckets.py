"""Buckets that never respond must hold up neither the other buckets nor the end of the process."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from docmill import TextExtractor
from docmill.stores.s3 import slow_buckets
from tests.stores.fake_s3 import FakeS3
from tests.text_extractor.driver import ExtractorDriver, pdf

WELL_UNDER_THE_TIME_LIMIT = 40


@pytest.mark.parametrize("silent_methods", [("GET", "HEAD", "PUT"), ("PUT",)], ids=["all", "writes"])
def test_two_silent_buckets_leave_threads_for_the_others(monkeypatch, silent_methods):
    monkeypatch.setattr(slow_buckets, "SLOW_SECONDS", 0.5)
    buckets = ["boost.app.silent1", "boost.app.silent2"] * TextExtractor.threads + ["boost.app.healthy"]
    with ThreadPoolExecutor(TextExtractor.threads) as threads, FakeS3() as server:
        for bucket in set(buckets):
            server.add(f"/{bucket}/a.pdf", pdf("Alpha"))
        server.intercept = lambda request: (
            "silent" in request.path and request.command in silent_methods and request.hang()
        )
        with ExtractorDriver(ocr_mode="never", processes=1, **server.settings) as extractor:
            *silent, healthy = [threads.submit(extractor.extract, "a.pdf", BUCKET=bucket) for bucket in buckets]
            assert "Alpha" in healthy.result(WELL_UNDER_THE_TIME_LIMIT)["TEXT"]
            threads.submit(extractor.worker.check_health).result(WELL_UNDER_THE_TIME_LIMIT)
            assert {type(future.exception()) for future in silent if future.done()} == {slow_buckets.BucketBusy}
            assert not all(future.done() for future in silent)


def test_a_lookup_in_a_silent_bucket_does_not_keep_the_process_alive():
    # The source is denied at once, so only the lookup of its text is left waiting.
    code = """if True:
        import sys
        from docmill import testing, TextExtractor
        settings = {"s3_endpoint": sys.argv[1], "s3_access_key": "a", "s3_secret_key": "b", "ocr_mode": "never"}
        document = testing.document({"BUCKET": "boost.app.a", "KEY": "a.pdf"})
        print(testing.run(TextExtractor, [document], settings=settings, retry_limit=0)[0].failures)
    """
    with FakeS3() as server:
        server.intercept = lambda request: (
            request.hang() if request.command == "HEAD" else request.fail(403, "AccessDenied")
        )
        command = [sys.executable, "-c", code, server.url]
        result = subprocess.run(command, capture_output=True, text=True, timeout=WELL_UNDER_THE_TIME_LIMIT, check=True)
    assert "was denied" in result.stdout
