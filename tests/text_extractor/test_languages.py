"""A tenant or a command names its own language. A text that is too short to tell shows which one was used."""

import json

import pytest

from docmill import ConfigError, TextExtractor
from docmill.brokers.base import Message
from docmill.stores.folder import FolderStore
from docmill.testing.in_process import InProcessRuntime
from docmill.wire.boost import BoostWire
from tests.support.files import image_file, text_pdf
from tests.text_extractor.driver import ExtractorDriver

SCAN = image_file("Total 13.45")
NOT_INSTALLED = "bod"


def test_the_command_wins_over_the_tenant_and_the_tenant_over_the_service(make_extractor):
    extractor = make_extractor(tenant_languages="anna = swe+eng, bert=fin")
    requests = [
        {},
        {"TENANT": "carl"},
        {"TENANT": "anna"},
        {"TENANT": "bert"},
        {"TENANT": "anna", "OCR_LANGUAGE": "DEU"},
    ]
    results = [extractor.extract(f"{n}.pdf", text_pdf("12"), **fields) for n, fields in enumerate(requests)]
    assert [result["LANGUAGE"] for result in results] == ["eng", "eng", "swe", "fin", "deu"]


def test_a_scan_is_read_again_only_for_a_command_with_another_language(make_extractor):
    extractor = make_extractor()
    assert extractor.extract("a.png", SCAN)["LANGUAGE"] == "eng"
    swedish = extractor.extract("a.png", OCR_LANGUAGE="swe+eng")
    written = extractor.written(swedish["TEXT_KEY"])
    assert swedish["LANGUAGE"] == "swe"
    assert extractor.extract("a.png", OCR_LANGUAGE="swe, eng") == extractor.extract("a.png") == swedish
    assert extractor.written(swedish["TEXT_KEY"]) == written


def test_a_bad_language_gives_one_error_event_and_the_next_command_is_served(tmp_path):
    FolderStore(tmp_path / "store").put("boost.app.a", "a.png", SCAN)
    fixes = {
        "sv-SE": "write swe",
        "klingon": "no language data for klingon",
        NOT_INSTALLED: f"install tesseract-ocr-{NOT_INSTALLED}",
        "../../eng": "such as eng+swe",
        "+": "such as eng",
        "å\n" * 5000: "such as eng+swe",
    }
    wire = BoostWire("in", "out", "errors", "dead")
    with InProcessRuntime(TextExtractor, wire, settings={"data_dir": tmp_path}) as runtime:
        for language in [*fixes, "swe"]:
            body = {"UUID": "1", "serverFilename": "a.png", "location": "boost.app.a", "ocrLanguage": language}
            runtime.send(Message(json.dumps(body).encode()))
            runtime.drain()
        for event, fix in zip(runtime.queue("errors"), fixes.values(), strict=True):
            assert event.properties["errorCode"] == "BAD_LANGUAGE"
            assert fix in json.loads(event.body)["errorMessage"]
            assert len(event.body) < 1000
        assert (len(runtime.queue("out")), len(runtime.queue("dead"))) == (1, 0)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("anna=sv", "write swe"),
        ("anna=swe,eng", "Join one tenant's languages with"),
        ("anna=swe, anna=fin", "listed twice"),
        ("anna=", "name a language"),
        (f"anna={NOT_INSTALLED}", f"tenant_languages names {NOT_INSTALLED} for the tenant 'anna'"),
    ],
)
def test_a_bad_setting_stops_the_start(tmp_path, setting, message):
    with pytest.raises(ConfigError, match=message):
        ExtractorDriver(data_dir=tmp_path, tenant_languages=setting).worker.start()
