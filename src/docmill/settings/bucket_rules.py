"""Which buckets a tenant's commands may name."""

import re
from fnmatch import fnmatchcase

from docmill.core.errors import ExtractionError

_PLACE = "{tenant}"


def parse_ties(ties: str) -> tuple[list[str], dict[str, set[str]]]:
    """The templates and the table in `tenant_buckets`. Raises ValueError."""
    templates: list[str] = []
    table: dict[str, set[str]] = {}
    for entry in _entries(ties):
        if pair := re.fullmatch(r"([^\s={}]+)\s*=\s*([\w.-]+)", entry):
            table.setdefault(pair[1], set()).add(pair[2])
        elif re.fullmatch(r"[\w.-]*\{tenant\}[\w.-]*", entry):
            templates.append(entry)
        else:
            raise ValueError(f"{entry!r} is neither a template, such as boost.app.{_PLACE}, nor TENANT=BUCKET")
    return templates, table


class BucketRules:
    """`allowed_buckets` and `tenant_buckets`."""

    def __init__(self, allowed: str, ties: str | None) -> None:
        self._patterns = _entries(allowed)
        self._templates, self._table = parse_ties(ties or "")
        self._listed = {bucket for buckets in self._table.values() for bucket in buckets}

    def allows(self, bucket: str) -> bool:
        return any(fnmatchcase(bucket, pattern) for pattern in self._patterns)

    def bucket_of(self, tenant: str) -> str:
        """Where `docmill send` puts a tenant's files."""
        if listed := self._table.get(tenant):
            return min(listed)
        guesses = [template.replace(_PLACE, tenant) for template in self._templates]
        return [*guesses, *(pattern.replace("*", tenant) for pattern in self._patterns), tenant][0]

    def check(self, tenant: str, bucket: str) -> None:
        """Raises ExtractionError. The tenant reads its message, so it names no other tenant's bucket."""
        if not self.allows(bucket):
            raise ExtractionError(
                "BUCKET_NOT_ALLOWED",
                f"The bucket {bucket!r} is not among allowed_buckets. Add it there if it is right.",
            )
        if (self._templates or self._table) and not self._owns(tenant, bucket):
            raise ExtractionError(
                "TENANT_MISMATCH",
                f"The bucket {bucket!r} is not tied to the tenant {tenant!r}. If it should be, mend tenant_buckets.",
            )

    def _owns(self, tenant: str, bucket: str) -> bool:
        # The table comes first both ways, or a tenant whose id fits the template would share a listed bucket.
        if tenant in self._table or bucket in self._listed:
            return bucket in self._table.get(tenant, ())
        return any(template.replace(_PLACE, tenant) == bucket for template in self._templates)


def _entries(setting: str) -> list[str]:
    return [entry.strip() for entry in setting.split(",") if entry.strip()]
