"""Tika's own Python clients, with nothing changed but the address."""

import io
import zipfile
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest
from reportlab.pdfgen.canvas import Canvas
from tika_client import TikaClient

from tests.support.containers import eml, tarred
from tests.support.files import locked_pdf, text_pdf

SWEDISH = "Betala fakturan inom trettio dagar och ange det nummer som står på den, så att vi kan se att den är betald."


@pytest.fixture
def invoice(tmp_path):
    path = tmp_path / "räkning 1.pdf"
    canvas = Canvas(str(path), invariant=True)
    canvas.setTitle("Faktura <1042>")
    for text in ("Total <b> 1 249,00 & moms", SWEDISH):
        canvas.setFontSize(9)
        canvas.drawString(50, 750, text)
        canvas.showPage()
    canvas.save()
    return path


@pytest.fixture
def archive(tmp_path):
    inner = io.BytesIO()
    with zipfile.ZipFile(inner, "w") as files:
        files.writestr("deep.pdf", text_pdf("second"))
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as files:
        files.writestr("first.pdf", text_pdf("first"))
        files.writestr("locked.pdf", locked_pdf())
        files.writestr("inner.zip", inner.getvalue())
    return tmp_path / "all.zip"


@pytest.fixture
def tika(server, monkeypatch, tmp_path):
    """It reads these variables on import, and without them it would download and start Tika."""
    monkeypatch.setenv("TIKA_CLIENT_ONLY", "1")
    monkeypatch.setenv("TIKA_SERVER_ENDPOINT", server.url)
    monkeypatch.setenv("TIKA_LOG_PATH", str(tmp_path))
    import tika.detector
    import tika.language
    import tika.parser
    import tika.unpack

    return tika


def test_tika_python(tika, invoice):
    parsed = tika.parser.from_file(str(invoice))
    assert parsed["status"] == 200
    assert parsed["content"] == f"Total <b> 1 249,00 & moms\n\n{SWEDISH}\n"
    expected = {"Content-Type": "application/pdf", "xmpTPg:NPages": "2", "resourceName": "räkning 1.pdf"}
    assert expected.items() <= parsed["metadata"].items()

    assert "1 249,00" in tika.parser.from_buffer(invoice.read_bytes())["content"]
    assert "1 249,00" in tika.parser.from_file(str(invoice), service="text")["content"]
    assert tika.parser.from_file(str(invoice), service="meta")["metadata"]["dc:title"] == "Faktura <1042>"
    assert tika.detector.from_file(str(invoice)) == "application/pdf"
    assert tika.language.from_file(str(invoice)) == tika.language.from_buffer(SWEDISH) == "sv"


def test_tika_python_gets_well_formed_xhtml_with_a_div_for_each_page(tika, invoice):
    root = ElementTree.fromstring(tika.parser.from_file(str(invoice), xmlContent=True)["content"])
    pages = ["".join(page.itertext()) for page in root.findall(".//{*}div[@class='page']")]
    assert pages == ["Total <b> 1 249,00 & moms\n", f"{SWEDISH}\n"]


def test_tika_python_sees_a_refusal_as_a_status_with_no_content(tika):
    parsed = tika.parser.from_buffer(locked_pdf())
    assert (parsed["status"], parsed["content"]) == (422, None)


@pytest.mark.parametrize("compress", [False, True])
def test_tika_client(server, invoice, compress):
    with TikaClient(server.url, compress=compress) as client:
        text = client.tika.as_text.from_file(invoice)
        assert (text.type, text.page_count, text.title) == ("application/pdf", 2, "Faktura <1042>")
        assert text.created == datetime(2000, 1, 1, tzinfo=UTC)
        assert "Total <b> 1 249,00" in text.content
        assert "Total &lt;b&gt; 1 249,00" in client.tika.as_html.from_file(invoice).content
        assert "1 249,00" in client.tika.as_text.from_buffer(invoice.read_bytes() + b" " * 5000).content
        assert "1 249,00" in client.tika.as_html.from_buffer(invoice.read_bytes()).content
        assert client.metadata.from_file(invoice).content_length == invoice.stat().st_size


def test_each_attachment_has_its_own_entry_and_a_locked_one_says_so(server, archive):
    with TikaClient(server.url) as client:
        entries = client.rmeta.as_text.from_file(archive)
        assert len(client.rmeta.as_html.from_file(archive)) == len(entries)

    found = [
        (each.data.get("X-TIKA:embedded_resource_path"), each.data["X-TIKA:embedded_depth"], each.content)
        for each in entries
    ]
    assert found == [
        (None, "0", None),
        ("/first.pdf", "1", "first\n"),
        ("/locked.pdf", "1", None),
        ("/inner.zip", "1", None),
        ("/inner.zip/deep.pdf", "2", "second\n"),
    ]
    assert "PASSWORD_PROTECTED" in entries[2].data["X-TIKA:EXCEPTION:embedded_exception"]
    assert "locked.pdf" in entries[0].data["X-TIKA:EXCEPTION:warn"][0]


def test_the_requests_of_open_webui(server, invoice):
    headers = {"X-Tika-PDFextractInlineImages": "true"}
    assert (
        "1 249,00"
        in server.client.put("/tika/text", content=invoice.read_bytes(), headers=headers).json()["X-TIKA:content"]
    )
    assert "1 249,00" in server.client.put("/tika/json/md", content=invoice.read_bytes()).json()["tk:content"]


def test_tikas_headers(server, archive):
    def put(data, **headers):
        return server.client.put("/rmeta/text", content=data, headers=headers).json()

    assert "Total" in put(locked_pdf(), Password="secret")[0]["X-TIKA:content"]
    assert len(put(archive.read_bytes(), **{"X-Tika-Skip-Embedded": "true"})) == 1
    limited = put(archive.read_bytes(), maxEmbeddedResources="1", writeLimit="3")
    assert [entry.get("X-TIKA:content") for entry in limited] == [None, "fir"]
    assert limited[0]["X-TIKA:EXCEPTION:write_limit_reached"] == "true"
    assert limited[0]["X-TIKA:EXCEPTION:embedded_resource_limit_reached"] == "true"


def test_the_plain_routes(server, archive):
    text = server.client.put("/tika", content=archive.read_bytes(), headers={"Accept": "text/plain"})
    assert "=== inner.zip/deep.pdf ===\nsecond" in text.text
    assert text.headers["X-Docmill-Unread-Attachments"] == "1"
    assert server.client.put("/detect/stream", content=bytes(range(32))).text == "application/octet-stream"
    assert (
        server.client.put("/meta/Content-Type", content=archive.read_bytes(), headers={"Accept": "text/plain"}).text
        == "application/zip"
    )
    assert server.client.get("/tika").status_code == server.client.get("/version").status_code == 200


def test_tika_python_unpacks_a_mail(tika):
    files = {"räkning.pdf": text_pdf("one"), "noise.bin": b"\0\1"}
    unpacked = tika.unpack.from_buffer(eml(files))

    assert unpacked["attachments"] == files
    assert unpacked["content"].endswith("Two invoices follow.\n")
    assert unpacked["metadata"]["Content-Type"] == "message/rfc822"


def test_unpacked_files_have_safe_and_distinct_names(server):
    files = {"../../a": b"1", "/etc/a": b"2", "__TEXT__": b"3", "..": b"4", "link": "a"}
    response = server.client.put("/unpack", content=tarred(files))

    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert members == {"a": b"1", "3-a": b"2", "4-__TEXT__": b"3", "file": b"4"}
    assert response.headers["X-Docmill-Unread-Attachments"] == "1"
    assert server.client.put("/unpack", content=text_pdf("one")).status_code == 204
    assert server.client.put("/unpack", content=locked_pdf()).status_code == 422


def test_two_attachments_of_one_name_have_paths_of_their_own(server):
    entries = server.client.put("/rmeta/text", content=eml([("a.txt", b"one"), ("a.txt", b"two")])).json()

    assert [entry["X-TIKA:embedded_resource_path"] for entry in entries[1:]] == ["/a.txt", "/a.txt (2)"]
