"""The settings of the text extraction worker."""

import re
from dataclasses import dataclass
from typing import Annotated

from docmill.settings.bucket_rules import parse_tenant_buckets
from docmill.settings.declaration import Check, setting
from docmill.settings.extraction import ExtractionSettings
from docmill.settings.store import StoreSettings
from docmill.settings.tenant_languages import parse_tenant_languages


def _check_patterns(patterns: str) -> str:
    if not all(re.fullmatch(r"[\w.*-]*", pattern.strip()) for pattern in patterns.split(",")):
        raise ValueError("write buckets' names, with * for any characters, between commas")
    return patterns


def _check_tenant_buckets(text: str) -> str:
    parse_tenant_buckets(text)
    return text


def _check_tenant_languages(text: str) -> str:
    parse_tenant_languages(text)
    return text


@dataclass(frozen=True, kw_only=True)
class ExtractorSettings(ExtractionSettings, StoreSettings):
    """Where files are stored, which of them a command may name, and how they are read."""

    allowed_buckets: Annotated[str, Check(_check_patterns)] = setting(
        "boost.app.*", "The buckets that commands may name: patterns with `*`, between commas."
    )
    tenant_buckets: Annotated[str, Check(_check_tenant_buckets)] | None = setting(
        None,
        "Restricts each tenant to its own buckets: a template (`boost.app.{tenant}`), "
        "`TENANT=BUCKET` pairs, or both, between commas.",
    )
    tenant_languages: Annotated[str, Check(_check_tenant_languages)] | None = setting(
        None, "Replaces `tesseract_language` for some tenants: `TENANT=swe+eng` pairs, between commas."
    )
    all_file_types: bool = setting(
        False,
        "Take every type that docmill reads, such as mail and office files, and not only PDFs and images.",
    )
    attachment_events: bool = setting(False, "Send an event for each attachment too, with the id of its parent.")
    write_details: bool = setting(
        False, "Store a JSON file beside each text, with every page's method, confidence and word boxes."
    )
    write_invoices: bool = setting(False, "Store each file's invoice fields beside its text, as JSON.")
    write_invoice_data: bool = setting(
        False, "Write the details, with the payment codes and the invoice XML that `InvoiceExtractor` needs."
    )
    invoice_labels: str = setting(
        "", "TOML files with invoice labels of your own, between commas. Commands take `--labels` instead."
    )

    @property
    def invoice_label_files(self) -> list[str]:
        return [name.strip() for name in self.invoice_labels.split(",") if name.strip()]
