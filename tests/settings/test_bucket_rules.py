import pytest

from docmill.core.errors import ExtractionError
from docmill.settings.bucket_rules import BucketRules


@pytest.mark.parametrize(
    ("tenant", "bucket", "code"),
    [
        ("t1", "boost.app.t1", None),
        ("org-7", "boost.app.seven", None),
        ("org-7", "archive", None),
        ("t1", "boost.app.t2", "TENANT_MISMATCH"),
        ("*", "boost.app.t2", "TENANT_MISMATCH"),
        ("seven", "boost.app.seven", "TENANT_MISMATCH"),
        ("org-7", "boost.app.org-7", "TENANT_MISMATCH"),
        ("t1", "boost.application", "BUCKET_NOT_ALLOWED"),
    ],
)
def test_a_tenants_buckets_come_from_the_list_or_else_from_a_template(tenant, bucket, code):
    rules = BucketRules("boost.app.*, archive", "boost.app.{tenant}, org-7 = boost.app.seven, org-7=archive")
    try:
        rules.check(tenant, bucket)
    except ExtractionError as error:
        assert error.code == code
    else:
        assert code is None
