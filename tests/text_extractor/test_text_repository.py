"""Where text goes, and when it is made again."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from docmill.core.errors import TransientError
from tests.support.files import scan_pdf
from tests.text_extractor.driver import pdf

TEXT = "d/extracted-text/a.txt"
SWEDISH = "Tack för din beställning. Betalningen ska vara oss tillhanda inom trettio dagar från att fakturan skickades."


@pytest.mark.parametrize(
    ("key", "text_key"),
    [
        ("loose.pdf", "extracted-text/loose.txt"),
        ("Mina filer/År 2025.pdf", "Mina filer/extracted-text/År 2025.txt"),
        ("v1.2/report.final.pdf", "v1.2/extracted-text/report.final.txt"),
        ("v1.2/README", "v1.2/extracted-text/README.txt"),
        ("d/ a+b%20c .pdf", "d/extracted-text/ a+b%20c .txt"),
    ],
)
def test_text_is_stored_beside_its_source(extractor, key, text_key):
    result = extractor.extract(key, pdf("Alpha", pages=2))
    assert result["TEXT_KEY"] == text_key
    assert (result["PAGE_COUNT"], result["METHOD"], result["CONFIDENCE"]) == ("2", "text", "1.0")
    assert extractor.text(text_key) == result["TEXT"]
    assert result["TEXT"].count("Alpha") == 2


@pytest.mark.parametrize("key", ["d/a.pdf", "/".join(["ö" * 100] * 3) + "/a.pdf", "d/" + "n" * 253 + ".p"], ids=len)
def test_a_repeated_command_gives_the_same_result_and_writes_nothing(extractor, key):
    first = extractor.extract(key, pdf("Alpha"))
    written = extractor.written(first["TEXT_KEY"])
    assert extractor.extract(key) == first
    assert extractor.written(first["TEXT_KEY"]) == written


def test_text_outlives_its_source(extractor):
    first = extractor.extract("d/a.pdf", pdf("Alpha"))
    extractor.store.delete(extractor.bucket, "d/a.pdf")
    assert extractor.extract("d/a.pdf") == first
    with pytest.raises(TransientError, match=r"no object 'd/a\.png'"):
        extractor.extract("d/a.png")


def test_a_replaced_source_is_read_again(extractor):
    extractor.extract("d/a.pdf", pdf("Alpha"))
    assert extractor.extract("d/a.pdf", pdf("Bravo"))["TEXT_KEY"] == TEXT
    assert "Bravo" in extractor.text(TEXT)


def test_force_reads_again(extractor):
    extractor.extract("d/a.pdf", pdf("Alpha"))
    extractor.put(TEXT, b"Damaged", metadata=extractor.store.stat(extractor.bucket, TEXT).metadata)
    assert extractor.extract("d/a.pdf")["TEXT"] == "Damaged"
    extractor.extract("d/a.pdf", FORCE="true")
    assert "Alpha" in extractor.text(TEXT)


def test_sources_with_one_stem_get_a_text_each(extractor):
    keys = ["d/a.pdf", "d/a.png", "d/a.gif.pdf", "d/a.gif"]
    results = [extractor.extract(key, pdf(f"Source {key};")) for key in keys]
    names = [result["TEXT_KEY"].removeprefix("d/extracted-text/") for result in results]
    assert names == ["a.txt", "a.png.txt", "a.gif.txt", "a.gif.43f7056ca6263d2f.txt"]
    assert [extractor.extract(key) for key in keys] == results
    assert all(
        f"Source {key};" in extractor.text(result["TEXT_KEY"]) for key, result in zip(keys, results, strict=True)
    )


def test_sources_with_one_stem_get_a_text_each_when_processed_at_once(extractor):
    keys = [f"d/a.{number}" for number in range(6)]
    for key in keys:
        extractor.put(key, pdf(f"Source {key};"))
    with ThreadPoolExecutor(12) as threads:
        results = list(threads.map(extractor.extract, keys * 2))
    assert results[:6] == results[6:]
    assert all(
        f"Source {key};" in extractor.text(result["TEXT_KEY"]) for key, result in zip(keys, results, strict=False)
    )


def test_a_slow_extraction_of_an_old_source_does_not_replace_the_new_text(extractor, monkeypatch):
    def overtaken(*arguments, read=extractor.worker._pool.read):
        monkeypatch.undo()
        extractor.extract("d/a.pdf", pdf("Newer"))
        return read(*arguments)

    monkeypatch.setattr(extractor.worker._pool, "read", overtaken)
    assert "Newer" in extractor.extract("d/a.pdf", pdf("Older"))["TEXT"]
    assert "Newer" in extractor.text(TEXT)


@pytest.mark.parametrize(
    ("source", "figures"),
    [(pdf("Alpha", pages=3), ("3", "text")), (scan_pdf("One", "Two"), ("2", "ocr")), (b"%PDF-1.7 cut", ("0", "text"))],
    ids=["digital", "scan", "unreadable"],
)
def test_the_java_services_text_is_kept(extractor, source, figures):
    extractor.put("d/a.pdf", source)
    extractor.put("d/a.old.pdf", b"Its stem is a.old")
    extractor.put(TEXT, SWEDISH.encode())
    result = extractor.extract("d/a.pdf")
    assert (result["PAGE_COUNT"], result["METHOD"]) == figures
    assert (result["TEXT_KEY"], result["ENGINE"], result["LANGUAGE"]) == (TEXT, "java", "swe")
    assert extractor.text(TEXT) == SWEDISH


def test_the_java_services_text_is_replaced_if_the_source_is_newer(extractor):
    extractor.put(TEXT, b"From the Java service")
    time.sleep(0.002)  # The stores' clocks count milliseconds.
    assert extractor.extract("d/a.pdf", pdf("Alpha"))["TEXT_KEY"] == TEXT
    assert "Alpha" in extractor.text(TEXT)


@pytest.mark.parametrize("sibling", ["d/a.png", "d/a"])
def test_the_java_services_text_is_left_alone_if_it_may_be_a_siblings(extractor, sibling):
    extractor.put("d/a.pdf", pdf("Alpha"))
    extractor.put(sibling, b"A sibling")
    extractor.put(TEXT, b"From the Java service")
    result = extractor.extract("d/a.pdf", FORCE="true")
    assert (result["TEXT_KEY"], extractor.text(TEXT)) == ("d/extracted-text/a.pdf.txt", "From the Java service")
    extractor.store.delete(extractor.bucket, sibling)
    assert extractor.extract("d/a.pdf") == result


def test_version_1_metadata_opens_and_a_newer_one_is_refused(extractor):
    extractor.put("d/å.pdf", b"Never read")
    version_1 = {
        "docmill-version": "1",
        "docmill-source": "d/%C3%A5.pdf",
        "docmill-source-etag": extractor.store.stat(extractor.bucket, "d/å.pdf").etag.strip('"'),
        "docmill-pages": "7",
        "docmill-method": "ocr",
        "docmill-engine": "tesseract",
        "docmill-confidence": "0.91",
        "docmill-language": "swe",
        "docmill-milliseconds": "41",
    }
    extractor.put("d/extracted-text/å.txt", b"Text", metadata=version_1)
    assert extractor.extract("d/å.pdf") == {
        "TEXT": "Text",
        "TEXT_KEY": "d/extracted-text/å.txt",
        "PAGE_COUNT": "7",
        "METHOD": "ocr",
        "ENGINE": "tesseract",
        "CONFIDENCE": "0.91",
        "LANGUAGE": "swe",
        "PROCESSING_MS": "41",
    }
    extractor.put("d/extracted-text/å.txt", b"Later", metadata=version_1 | {"docmill-version": "2"})
    assert extractor.extract("d/å.pdf")["code"] == "NEWER_FORMAT"


def test_a_new_document_costs_three_requests_and_a_repeat_reads_no_bytes(extractor, monkeypatch):
    store = extractor.worker._object_store
    calls = []

    def counted(name, method):
        return lambda *arguments, **options: calls.append(name) or method(*arguments, **options)

    monkeypatch.setattr(store, "stat", lambda *address: calls.append("stat") or extractor.store.stat(*address))
    for name in ("open", "put", "scan", "get"):
        monkeypatch.setattr(store, name, counted(name, getattr(store, name)))
    assert "TEXT" not in extractor.extract("d/a.pdf", pdf("Alpha"), custom_data={"text_field": "false"})
    assert sorted(calls) == ["open", "put", "stat"]
    extractor.extract("d/a.pdf", custom_data={"text_field": "false"})
    assert sorted(calls[3:]) == ["open", "stat"]


def test_the_java_services_text_outlives_its_source(extractor):
    extractor.put(TEXT, SWEDISH.encode())
    result = extractor.extract("d/a.pdf")
    assert (result["TEXT_KEY"], result["TEXT"], result["PAGE_COUNT"]) == (TEXT, SWEDISH, "0")


def test_a_huge_object_at_a_texts_key_is_refused_unread(make_extractor, tmp_path):
    extractor = make_extractor()
    extractor.put(TEXT, b"")
    os.truncate(tmp_path / "store" / extractor.bucket / TEXT, 1 << 30)
    assert extractor.extract("d/a.pdf")["code"] == "FILE_TOO_LARGE"
