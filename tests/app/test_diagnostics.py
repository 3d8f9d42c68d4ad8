"""`docmill doctor`"""

import re
import ssl

import pytest
import trustme

from docmill.app.diagnostics import check_store
from docmill.core.errors import DocmillError
from docmill.core.worker_settings import parse
from docmill.settings.extractor import ExtractorSettings
from tests.stores import fake_s3
from tests.support.running import docmill
from tests.support.servers import HOST


def store_findings(intercept, **settings):
    with fake_s3.FakeS3() as server:
        server.intercept = intercept
        findings = list(check_store(parse(ExtractorSettings, server.settings | settings), None))
        assert server.objects == {}
    return "\n".join(f"{finding.level} {finding.text}" for finding in findings)


@pytest.mark.parametrize(
    ("intercept", "finding"),
    [
        (lambda _: False, "ok boost.app.a accepts writes, and enforces their conditions"),
        (fake_s3.ignore_conditions, "warn The store ignores If-None-Match and If-Match"),
        (fake_s3.refuse_quoted_etags, "ok The store wants If-Match without quotes"),
        (lambda request: request.fail(403, "AccessDenied"), "warn No bucket in allowed_buckets is listed"),
    ],
)
def test_it_reports_how_the_store_treats_writes(intercept, finding):
    assert finding in store_findings(intercept)


@pytest.mark.parametrize(
    ("intercept", "setting", "value"),
    [
        (fake_s3.refuse_conditional_writes, "s3_conditional_writes", "false"),
        (lambda request: "If-Match" in request.headers and request.fail(412, "X"), "s3_conditional_writes", "false"),
        (fake_s3.require_checksums, "s3_checksum", "sha256"),
    ],
)
def test_it_names_the_setting_that_makes_writes_work(intercept, setting, value):
    with pytest.raises(DocmillError, match=f"{setting}={value}"):
        store_findings(intercept)
    assert "ok boost.app.a accepts writes" in store_findings(intercept, **{setting: value})


def test_it_fails_when_sts_refuses_the_role(tmp_path):
    authority = trustme.CA()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(HOST).configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    (tmp_path / "token").write_text("made-up")
    with fake_s3.FakeS3(context) as server:
        server.intercept = lambda request: request.fail(403, "AccessDenied")
        result = docmill(
            "doctor",
            cwd=tmp_path,
            DOCMILL_BROKER_URL="embedded",
            DOCMILL_OCR_MODE="never",
            DOCMILL_S3_ENDPOINT=server.url,
            DOCMILL_S3_CA_FILE="ca.pem",
            DOCMILL_S3_AMBIENT_CREDENTIALS="true",
            AWS_PROFILE="unused",
            AWS_ROLE_ARN="arn:aws:iam::0:role/x",
            AWS_WEB_IDENTITY_TOKEN_FILE="token",
            AWS_ENDPOINT_URL_STS=f"{server.url}/sts",
            AWS_METADATA_ENDPOINT=f"{server.url}/metadata",
        )
    assert result.returncode == 1
    assert re.search(r"^FAIL +store .*403 Forbidden AccessDenied.*s3_ambient_credentials", result.stdout, re.M)
    assert "AWS_PROFILE is not read" in result.stdout


def test_it_passes_a_valid_setup_and_explains_selectors(real):
    result = docmill("doctor", "--bucket", real.bucket, cwd=real.folder, DOCMILL_TESSERACT_DATA_PATH="/gone/tessdata")
    assert result.returncode == 0, result.stdout
    for words in ("RabbitMQ ignores selectors", "enforces their conditions", "/gone/tessdata", "HARBOUR BAKERY"):
        assert words in result.stdout
    assert list(real.store.scan(real.bucket)) == []


def test_it_names_every_fault_and_no_secret(real):
    result = docmill(
        "doctor",
        cwd=real.folder,
        DOCMILL_BROKER_URL=real.settings["broker_url"].replace(":guest@", ":hunter2@"),
        DOCMILL_S3_SECRET_KEY="hunter2hunter2",
        DOCMILL_TESSERACT_LANGUAGE="xyz",
        DOCMILL_RETRY_LIMT="3",
    )
    assert result.returncode == 1
    assert re.findall(r"^FAIL +(\w+)", result.stdout, re.M) == ["broker", "store", "reading"]
    assert "retry_limit" in result.stdout
    assert "hunter2" not in result.stdout + result.stderr
