"""`demo`, and what stops `serve` and `send` at their start."""

import re
from pathlib import Path

import pytest

from docmill.app.boost import load_settings
from docmill.core.errors import ConfigError
from docmill.stores.factory import open_store
from docmill.stores.folder import FolderStore
from tests.app.deployment import digital, write_config
from tests.support.running import docmill
from tests.support.servers import HOST, free_port

S3 = {"s3_endpoint": f"http://{HOST}:9", "s3_access_key": "a", "s3_secret_key": "hunter2"}
EMBEDDED_QUEUE = {"broker_url": "embedded"}


def test_the_demo_reads_its_samples_and_touches_no_server(tmp_path):
    write_config(tmp_path / "config.properties", S3)
    result = docmill("demo", cwd=tmp_path, TMPDIR=str(tmp_path), DOCMILL_BROKER_URL=f"amqp://{HOST}:{free_port()}")
    assert (result.returncode, result.stderr) == (0, "")
    assert re.findall(r'"engineUsed": "(\w+)"', result.stdout) == ["PDFBOX", "TESSERACT", "PDFBOX"]
    assert "Unsupported content type: audio/" in result.stdout
    invoice, receipt, mail = (Path(path).read_text() for path in re.findall(r"^Text, in (.+)$", result.stdout, re.M))
    assert re.search(r"Total due +8,930.00", invoice)
    assert re.search(r"TOTAL +13.45", receipt)
    assert "Subject: Invoice 1043" in mail
    assert re.search(r"Attachment invoice-1043.pdf\n.*Invoice number +1043", result.stdout)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"broker_url": f"amqp://{HOST}", "s3_endpont": "x"}, "s3_endpoint is not.*'s3_endpont' is not a setting"),
        (S3, "broker_url is not"),
        (EMBEDDED_QUEUE | S3 | {"s3_secret_key": ""}, "s3_secret_key is not set"),
        (EMBEDDED_QUEUE | {"s3_endpoint": S3["s3_endpoint"]}, "s3_ambient_credentials"),
        (EMBEDDED_QUEUE | S3 | {"s3_ca_file": "missing.pem"}, "s3_ca_file"),
        ({"s3_endpoint": f"http://user:hunter2@{HOST}"}, "s3_endpoint"),
        ({"s3_endpoint": f"http://{HOST}:hunter2"}, "s3_endpoint"),
        ({"s3_endpoint": f"http://{HOST}:99999"}, "s3_endpoint"),
        ({"s3_endpoint": f"http://{HOST}/bucket"}, "s3_endpoint"),
        ({"ocr_timeout_seconds": "soon"}, "ocr_timeout_seconds"),
        ({"tenant_buckets": "boost.app.{id}"}, "tenant_buckets"),
        ({"allowed_buckets": "boost.app.* archive"}, "allowed_buckets"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, settings, message):
    write_config(tmp_path / "config", settings)
    with pytest.raises(ConfigError, match=message) as caught:
        open_store(load_settings(tmp_path / "config")[1])
    assert "hunter2" not in str(caught.value)


def test_the_embedded_half_can_be_asked_for_by_name(tmp_path):
    write_config(tmp_path / "config", {"broker_url": f"amqp://{HOST}", "s3_endpoint": "Embedded"})
    assert isinstance(open_store(load_settings(tmp_path / "config")[1]), FolderStore)


def test_a_language_that_is_not_installed_stops_the_start(tmp_path):
    result = docmill("serve", cwd=tmp_path, DOCMILL_TESSERACT_LANGUAGE="xyz")
    assert result.returncode == 2
    assert "xyz" in result.stderr
    assert "Traceback" not in result.stderr + result.stdout


def test_send_says_so_when_no_service_answers(tmp_path):
    (tmp_path / "a.pdf").write_bytes(digital("Alone"))
    result = docmill("send", "a.pdf", "--timeout", "0.1", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    assert "is running" in result.stderr
