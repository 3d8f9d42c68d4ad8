"""Which buckets a tenant's commands may name."""

import re
from fnmatch import fnmatchcase

from docmill.core.errors import ExtractionError

_PLACEHOLDER = "{tenant}"


def parse_tenant_buckets(tenant_buckets: str) -> tuple[list[str], dict[str, set[str]]]:
    """Return the templates, and the buckets listed for each tenant. Raise ValueError for any other entry."""
    templates: list[str] = []
    buckets_by_tenant: dict[str, set[str]] = {}
    for entry in _entries(tenant_buckets):
        if pair := re.fullmatch(r"([^\s={}]+)\s*=\s*([\w.-]+)", entry):
            buckets_by_tenant.setdefault(pair[1], set()).add(pair[2])
        elif re.fullmatch(r"[\w.-]*\{tenant\}[\w.-]*", entry):
            templates.append(entry)
        else:
            raise ValueError(f"{entry!r} is neither a template, such as boost.app.{_PLACEHOLDER}, nor TENANT=BUCKET")
    return templates, buckets_by_tenant


class BucketRules:
    """Applies the settings `allowed_buckets` and `tenant_buckets`."""

    def __init__(self, allowed: str, tenant_buckets: str | None) -> None:
        self._patterns = _entries(allowed)
        self._templates, self._buckets_by_tenant = parse_tenant_buckets(tenant_buckets or "")
        self._listed_buckets = {bucket for buckets in self._buckets_by_tenant.values() for bucket in buckets}

    def allows(self, bucket: str) -> bool:
        return any(fnmatchcase(bucket, pattern) for pattern in self._patterns)

    def bucket_of(self, tenant: str) -> str:
        """Return a bucket that the rules give to the tenant, such as the one that `docmill send` uploads to."""
        if listed := self._buckets_by_tenant.get(tenant):
            return min(listed)
        guesses = [template.replace(_PLACEHOLDER, tenant) for template in self._templates]
        return [*guesses, *(pattern.replace("*", tenant) for pattern in self._patterns), tenant][0]

    def check(self, tenant: str, bucket: str) -> None:
        """Raise ExtractionError unless the tenant may use the bucket. The message names no other tenant's bucket."""
        if not self.allows(bucket):
            raise ExtractionError(
                "BUCKET_NOT_ALLOWED",
                f"The bucket {bucket!r} is not among allowed_buckets. Add it there if it is right.",
            )
        if (self._templates or self._buckets_by_tenant) and not self._owns(tenant, bucket):
            raise ExtractionError(
                "TENANT_MISMATCH",
                f"The bucket {bucket!r} does not belong to the tenant {tenant!r}. If it should, fix tenant_buckets.",
            )

    def _owns(self, tenant: str, bucket: str) -> bool:
        # A listed tenant or bucket ignores the templates. Otherwise a tenant whose id fits a template could use
        # a bucket that is listed for another.
        if tenant in self._buckets_by_tenant or bucket in self._listed_buckets:
            return bucket in self._buckets_by_tenant.get(tenant, ())
        return any(template.replace(_PLACEHOLDER, tenant) == bucket for template in self._templates)


def _entries(setting: str) -> list[str]:
    return [entry.strip() for entry in setting.split(",") if entry.strip()]
