"""The worker that finds an invoice's fields in what the text extractor has read."""

from collections.abc import Sequence

from docmill.core.document import Document, StorageRef
from docmill.core.errors import ExtractionError
from docmill.core.worker import DocumentWorker
from docmill.invoices import Invoice, find_invoice, load_labels
from docmill.invoices.model import FIELD_NAMES
from docmill.settings.bucket_rules import BucketRules
from docmill.settings.extractor import ExtractorSettings
from docmill.stores.base import check_address
from docmill.stores.factory import open_store
from docmill.text_extractor.details_reader import no_details, read_details
from docmill.text_extractor.json_outputs import invoice_json

# The details of a small compressed file can be large, so a low max_file_bytes does not apply under this size.
_MIN_DETAILS_LIMIT_BYTES = 128 << 20


class InvoiceExtractor(DocumentWorker):
    """Finds an invoice's fields in the output of TextExtractor, which needs the setting `write_invoice_data`.

    The input is DETAILS, or the object that BUCKET and DETAILS_KEY name. The file itself is not read again. INVOICE
    gets the whole result as JSON. Each value that was found also gets a field, such as INVOICE_TOTAL, and its status
    another, such as INVOICE_TOTAL_STATUS. INVOICE_WARNINGS tells what was left out, such as further invoices in the
    file. An attachment's subdocument gets its own fields.
    """

    settings: ExtractorSettings

    def start(self) -> None:
        self._labels = load_labels(self.settings.invoice_label_files)
        self._rules = BucketRules(self.settings.allowed_buckets, self.settings.tenant_buckets)
        self._object_store = open_store(self.settings)

    def process_document(self, document: Document) -> None:
        if not _should_have_details(document):
            return
        try:
            invoice = find_invoice(read_details(self._load_details(document)), self._labels)
        except ExtractionError as error:
            document.add_failure(error.code, error.message)
            invoice = None
        for name, values in _outputs(invoice).items():
            if values:
                document.field(name).set(*values)
            elif document.field(name):  # A value from an earlier run, or from the sender, must not pass for a new one.
                document.field(name).clear()

    def check_health(self) -> None:
        if self.settings.s3_endpoint is not None:
            self._object_store.check()

    def _load_details(self, document: Document) -> str | bytes:
        for value in document.field("DETAILS").raw_values:
            return self.store.read(value) if isinstance(value, StorageRef) else value
        if not (keys := document.field("DETAILS_KEY").values):
            raise no_details("The document has neither DETAILS nor DETAILS_KEY")
        source = document
        while source.parent is not None and not source.field("BUCKET"):  # An attachment is in its parent's bucket.
            source = source.parent
        bucket, tenant = (next(iter(source.field(name).values), "").strip() for name in ("BUCKET", "TENANT"))
        self._rules.check(tenant, bucket)
        check_address(bucket, keys[0])
        limit = max(self.settings.max_file_bytes, _MIN_DETAILS_LIMIT_BYTES)
        with self._object_store.open(bucket, keys[0]) as download:
            if download.info.size > limit:
                raise ExtractionError("FILE_TOO_LARGE", f"The details have over {limit} bytes. Raise max_file_bytes.")
            return download.read()


def _should_have_details(document: Document) -> bool:
    """A folder of subdocuments has none, nor has a file that the extractor refused or an attachment that it left."""
    if any(document.field(name) for name in ("DETAILS", "DETAILS_KEY", "TEXT", "TEXT_KEY")):
        return True
    has_source = bool(document.field("FILE") or document.field("KEY"))
    return not document.failures and (has_source or (document.parent is None and not document.subdocuments))


def _outputs(invoice: Invoice | None) -> dict[str, Sequence[str]]:
    """Return the values of every output field. Those of a field that is to be cleared are empty."""
    outputs: dict[str, Sequence[str]] = {
        "INVOICE": [invoice_json(invoice).decode()] if invoice else [],
        "INVOICE_WARNINGS": invoice.warnings if invoice else [],
    }
    for name in FIELD_NAMES:
        field = invoice.fields.get(name) if invoice else None
        output_name = f"INVOICE_{name.removeprefix('invoice_').upper()}"
        outputs[output_name] = [field.value] if field else []
        outputs[f"{output_name}_STATUS"] = [field.status] if field else []
    return outputs
