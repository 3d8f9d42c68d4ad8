import json

import jsonschema
import pytest

from tests.http_api.conftest import running_server
from tests.invoices.test_read_invoice import CII, IBAN, with_xml
from tests.support.files import invoice_pdf, locked_pdf, text_pdf
from tests.support.invoices import expected_details, invoice_with_another_account_in_its_qr_code
from tests.support.running import docmill


def test_the_fields_are_those_of_the_function_and_fit_the_openapi_document(server):
    data = invoice_with_another_account_in_its_qr_code()
    reply = server.client.post("/invoice", files={"file": ("a.pdf", data)})
    described = server.client.get("/openapi.json").json()["paths"]["/invoice"]["post"]["responses"]["200"]

    assert reply.json() == {"file": "a.pdf", **expected_details(data)}
    assert (reply.json()["fields"]["iban"]["status"], reply.headers["X-Docmill-Warnings"]) == ("conflict", "1")
    jsonschema.validate(reply.json(), described["content"]["application/json"]["schema"])


@pytest.mark.parametrize(
    ("xml", "count"), [(CII.format(iban=IBAN, total="5366.25"), "0"), (CII[:300], "1")], ids=["whole", "cut"]
)
def test_invoice_xml_counts_as_unread_only_if_it_is_damaged(server, xml, count):
    assert server.client.post("/invoice", content=with_xml(xml)).headers["X-Docmill-Unread-Attachments"] == count


@pytest.mark.parametrize(
    ("query", "data", "status"),
    [("?layout=reading", invoice_pdf(), 400), ("", locked_pdf(), 422), ("", bytes(1_000_001), 413)],
    ids=["parameter", "locked", "large"],
)
def test_it_has_the_limits_and_errors_of_extraction(server, query, data, status):
    assert server.client.post(f"/invoice{query}", content=data).status_code == status


def test_it_needs_the_token_and_uses_the_servers_labels_but_not_its_layout(tmp_path):
    (tmp_path / "spanish.toml").write_text('invoice_number = ["Factura núm."]')
    data = text_pdf("Factura núm. 7731")
    token = "a-long-enough-token"
    with running_server(tmp_path, http_token=token, invoice_labels="spanish.toml", layout="reading") as server:
        refused = server.client.post("/invoice", content=data)
        reply = server.client.post("/invoice", content=data, headers={"Authorization": f"Bearer {token}"})

    assert refused.status_code == 401
    assert reply.json()["fields"]["invoice_number"]["value"] == "7731"


def test_the_command_uses_the_same_setting_for_labels(tmp_path):
    (tmp_path / "spanish.toml").write_text('invoice_number = ["Factura núm."]')
    (tmp_path / "a.properties").write_text("invoice_labels=spanish.toml")
    (tmp_path / "a.pdf").write_bytes(text_pdf("Factura núm. 7731"))
    done = docmill("invoice", "a.pdf", "--config", "a.properties", cwd=tmp_path)

    assert json.loads(done.stdout)["fields"]["invoice_number"]["value"] == "7731"
