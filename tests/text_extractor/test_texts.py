"""Where text goes, and when it is made again."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from docmill.core.errors import TransientError
from tests.support.files import scan_pdf
from tests.text_extractor.bench import pdf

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
def test_text_lies_beside_its_source(bench, key, text_key):
    result = bench.extract(key, pdf("Alpha", pages=2))
    assert result["TEXT_KEY"] == text_key
    assert (result["PAGE_COUNT"], result["METHOD"], result["CONFIDENCE"]) == ("2", "text", "1.0")
    assert bench.text(text_key) == result["TEXT"]
    assert result["TEXT"].count("Alpha") == 2


@pytest.mark.parametrize("key", ["d/a.pdf", "/".join(["ö" * 100] * 3) + "/a.pdf", "d/" + "n" * 253 + ".p"], ids=len)
def test_a_repeated_command_gives_the_same_answer_and_writes_nothing(bench, key):
    first = bench.extract(key, pdf("Alpha"))
    written = bench.written(first["TEXT_KEY"])
    assert bench.extract(key) == first
    assert bench.written(first["TEXT_KEY"]) == written


def test_text_outlives_its_source(bench):
    first = bench.extract("d/a.pdf", pdf("Alpha"))
    bench.store.delete(bench.bucket, "d/a.pdf")
    assert bench.extract("d/a.pdf") == first
    with pytest.raises(TransientError, match=r"no object 'd/a\.png'"):
        bench.extract("d/a.png")


def test_a_replaced_source_is_read_again(bench):
    bench.extract("d/a.pdf", pdf("Alpha"))
    assert bench.extract("d/a.pdf", pdf("Bravo"))["TEXT_KEY"] == TEXT
    assert "Bravo" in bench.text(TEXT)


def test_force_reads_again(bench):
    bench.extract("d/a.pdf", pdf("Alpha"))
    bench.put(TEXT, b"Damaged", metadata=bench.store.stat(bench.bucket, TEXT).metadata)
    assert bench.extract("d/a.pdf")["TEXT"] == "Damaged"
    bench.extract("d/a.pdf", FORCE="true")
    assert "Alpha" in bench.text(TEXT)


def test_sources_with_one_stem_get_a_text_each(bench):
    keys = ["d/a.pdf", "d/a.png", "d/a.gif.pdf", "d/a.gif"]
    results = [bench.extract(key, pdf(f"Source {key};")) for key in keys]
    names = [result["TEXT_KEY"].removeprefix("d/extracted-text/") for result in results]
    assert names == ["a.txt", "a.png.txt", "a.gif.txt", "a.gif.43f7056ca6263d2f.txt"]
    assert [bench.extract(key) for key in keys] == results
    assert all(f"Source {key};" in bench.text(result["TEXT_KEY"]) for key, result in zip(keys, results, strict=True))


def test_sources_with_one_stem_get_a_text_each_when_in_work_at_once(bench):
    keys = [f"d/a.{number}" for number in range(6)]
    for key in keys:
        bench.put(key, pdf(f"Source {key};"))
    with ThreadPoolExecutor(12) as threads:
        results = list(threads.map(bench.extract, keys * 2))
    assert results[:6] == results[6:]
    assert all(f"Source {key};" in bench.text(result["TEXT_KEY"]) for key, result in zip(keys, results, strict=False))


def test_a_slow_reading_of_an_old_source_does_not_replace_the_new_text(bench, monkeypatch):
    def overtaken(*arguments, read=bench.worker._reading.read):
        monkeypatch.undo()
        bench.extract("d/a.pdf", pdf("Newer"))
        return read(*arguments)

    monkeypatch.setattr(bench.worker._reading, "read", overtaken)
    assert "Newer" in bench.extract("d/a.pdf", pdf("Older"))["TEXT"]
    assert "Newer" in bench.text(TEXT)


@pytest.mark.parametrize(
    ("source", "figures"),
    [(pdf("Alpha", pages=3), ("3", "text")), (scan_pdf("One", "Two"), ("2", "ocr")), (b"%PDF-1.7 cut", ("0", "text"))],
    ids=["digital", "scan", "unreadable"],
)
def test_the_java_services_text_is_kept(bench, source, figures):
    bench.put("d/a.pdf", source)
    bench.put("d/a.old.pdf", b"Its stem is a.old")
    bench.put(TEXT, SWEDISH.encode())
    result = bench.extract("d/a.pdf")
    assert (result["PAGE_COUNT"], result["METHOD"]) == figures
    assert (result["TEXT_KEY"], result["ENGINE"], result["LANGUAGE"]) == (TEXT, "java", "swe")
    assert bench.text(TEXT) == SWEDISH


def test_the_java_services_text_is_replaced_if_the_source_is_newer(bench):
    bench.put(TEXT, b"From the Java service")
    time.sleep(0.002)  # the stores' clocks count milliseconds
    assert bench.extract("d/a.pdf", pdf("Alpha"))["TEXT_KEY"] == TEXT
    assert "Alpha" in bench.text(TEXT)


@pytest.mark.parametrize("sibling", ["d/a.png", "d/a"])
def test_the_java_services_text_is_left_alone_if_it_may_be_a_siblings(bench, sibling):
    bench.put("d/a.pdf", pdf("Alpha"))
    bench.put(sibling, b"A sibling")
    bench.put(TEXT, b"From the Java service")
    result = bench.extract("d/a.pdf", FORCE="true")
    assert (result["TEXT_KEY"], bench.text(TEXT)) == ("d/extracted-text/a.pdf.txt", "From the Java service")
    bench.store.delete(bench.bucket, sibling)
    assert bench.extract("d/a.pdf") == result


def test_version_1_metadata_opens_and_a_newer_one_is_refused(bench):
    bench.put("d/å.pdf", b"Never read")
    version_1 = {
        "docmill-version": "1",
        "docmill-source": "d/%C3%A5.pdf",
        "docmill-source-etag": bench.store.stat(bench.bucket, "d/å.pdf").etag.strip('"'),
        "docmill-pages": "7",
        "docmill-method": "ocr",
        "docmill-engine": "tesseract",
        "docmill-confidence": "0.91",
        "docmill-language": "swe",
        "docmill-milliseconds": "41",
    }
    bench.put("d/extracted-text/å.txt", b"Text", metadata=version_1)
    assert bench.extract("d/å.pdf") == {
        "TEXT": "Text",
        "TEXT_KEY": "d/extracted-text/å.txt",
        "PAGE_COUNT": "7",
        "METHOD": "ocr",
        "ENGINE": "tesseract",
        "CONFIDENCE": "0.91",
        "LANGUAGE": "swe",
        "PROCESSING_MS": "41",
    }
    bench.put("d/extracted-text/å.txt", b"DeferredDecode", metadata=version_1 | {"docmill-version": "2"})
    assert bench.extract("d/å.pdf")["code"] == "NEWER_FORMAT"


def test_a_new_document_costs_three_requests_and_a_repeat_reads_no_bytes(bench, monkeypatch):
    store, calls = bench.worker._objects, []

    def counted(name, method):
        return lambda *arguments, **options: calls.append(name) or method(*arguments, **options)

    monkeypatch.setattr(store, "stat", lambda *place: calls.append("stat") or bench.store.stat(*place))
    for name in ("open", "put", "scan", "get"):
        monkeypatch.setattr(store, name, counted(name, getattr(store, name)))
    assert "TEXT" not in bench.extract("d/a.pdf", pdf("Alpha"), custom_data={"text_field": "false"})
    assert sorted(calls) == ["open", "put", "stat"]
    bench.extract("d/a.pdf", custom_data={"text_field": "false"})
    assert sorted(calls[3:]) == ["open", "stat"]
