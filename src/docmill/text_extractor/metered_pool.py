"""The extractor's pool of extraction processes, with its limits, metrics and warnings."""

import collections
from dataclasses import replace

import structlog

from docmill.core.errors import ConfigError, ExtractionError
from docmill.extraction import Extraction, ExtractionPool, Options, Preview
from docmill.extraction.formats.registry import FILE_TYPES, SERVED_TYPES
from docmill.extraction.model import embedded_files, pages_by_warning
from docmill.extraction.run import engine_for
from docmill.invoices import invoice_options
from docmill.isolation import JobError, JobOutOfMemory, JobTimedOut
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.tenant_languages import parse_tenant_languages
from docmill.text_extractor import metrics
from docmill.text_extractor.content_types import check_bytes, check_bytes_of_any_type, naming_content_type
from docmill.text_extractor.memory_budget import MemoryBudget

_LOSS_CAUSES: dict[type[JobError], str] = {JobTimedOut: "timeout", JobOutOfMemory: "memory"}

log = structlog.get_logger()


class MeteredPool:
    """An ExtractionPool that counts pages and logs their warnings.

    Before loading a file, call `check_size` and reserve its size in `memory`.
    """

    def __init__(self, settings: ExtractorSettings) -> None:
        """Raise ConfigError now for an engine or a language that would fail the first scan."""
        self.options = extraction_options(settings)
        self._tenant_languages = parse_tenant_languages(settings.tenant_languages or "")
        if settings.ocr_mode != "never":
            for warning in dict.fromkeys([*engine_for(self.options).warnings, *check_tenant_engines(settings)]):
                log.warning("A setting needs attention", problem=warning)
        self.attachment_settings = {name for name in ("attachments", "all_file_types") if getattr(settings, name)}
        """Those that are on, of the settings that let more attachments be read."""
        self._check_bytes = check_bytes_of_any_type if settings.all_file_types else check_bytes
        file_types = FILE_TYPES if settings.all_file_types else SERVED_TYPES
        self._pool = ExtractionPool(self.options, file_types=file_types, on_loss=_count_loss)
        self.memory = MemoryBudget()

    def check_size(self, size: int) -> None:
        if size > self.options.max_file_bytes:
            raise ExtractionError(
                "FILE_TOO_LARGE",
                f"The file has {size} bytes, and max_file_bytes is {self.options.max_file_bytes}. "
                "Split the file, or raise the limit.",
            )

    def language_for(self, tenant: str, requested: str | None) -> str:
        """Return the languages to read with: those of the request, or else the tenant's, or else the service's."""
        return requested or self._tenant_languages.get(tenant) or "+".join(self.options.languages)

    def read(
        self, data: bytes, content_type: str, tenant: str, document: str | None, requested_language: str | None = None
    ) -> Extraction:
        self.check_size(len(data))
        self._check_bytes(content_type, data)
        with metrics.EXTRACT.time(), naming_content_type(content_type):
            result = self._read_in_language(data, tenant, requested_language)
        _count_and_log(result, document=document, tenant=tenant or None)
        for path, child in embedded_files(result):
            _count_and_log(child, document=document, tenant=tenant or None, attachment=path)
        return result

    def preview(self, data: bytes, tenant: str) -> Preview:
        return self._pool.preview(data, group=tenant)

    def close(self) -> None:
        self._pool.close()

    def _read_in_language(self, data: bytes, tenant: str, requested: str | None) -> Extraction:
        if not requested and tenant not in self._tenant_languages:
            return self._pool.read(data, group=tenant)
        language = self.language_for(tenant, requested)
        try:
            return self._pool.read(data, group=tenant, options=replace(self.options, tesseract_language=language))
        except ConfigError as error:
            # Other tenants' documents can still be read, so this fails one document and not the service.
            raise ExtractionError("BAD_LANGUAGE", f"The file cannot be read in {language}. {error}") from error


def check_tenant_engines(settings: ExtractorSettings) -> list[str]:
    """Raise ConfigError unless each language of `tenant_languages` is installed. Return the engines' warnings."""
    options = extraction_options(settings)
    warnings: list[str] = []
    for tenant, language in parse_tenant_languages(settings.tenant_languages or "").items():
        try:
            warnings += engine_for(replace(options, tesseract_language=language)).warnings
        except ConfigError as error:
            raise ConfigError(f"tenant_languages names {language} for the tenant {tenant!r}. {error}") from error
    return warnings


def extraction_options(settings: ExtractorSettings) -> Options:
    """Raise ConfigError if invoices are wanted together with a text in which their fields cannot be found."""
    options = Options.from_settings(settings, words=settings.write_details)
    if not (settings.write_invoices or settings.write_invoice_data):
        return options
    if settings.layout != "physical" or settings.include_hidden_text:
        raise ConfigError(
            "An invoice's fields are found in rows and columns of visible text. With write_invoices or "
            "write_invoice_data, set layout=physical and include_hidden_text=false."
        )
    return invoice_options(options)


def _count_and_log(result: Extraction, **context: str | None) -> None:
    if result.error:
        log.warning("An attachment was not read", problem=result.error, **context)
    for method, count in collections.Counter(page.method for page in result.pages).items():
        metrics.PAGES.labels(method).inc(count)
    metrics.WARNED_PAGES.inc(sum(bool(page.warnings) for page in result.pages))
    metrics.WARNINGS.inc(sum(len(page.warnings) for page in result.pages))
    metrics.DOUBTFUL_NUMBERS.inc(sum(page.doubtful_numbers for page in result.pages))
    for warning, pages in pages_by_warning(result).items():
        log.warning("Pages need attention", problem=warning, pages=pages, **context)


def _count_loss(error: JobError) -> None:
    metrics.RESTARTS.labels(_LOSS_CAUSES.get(type(error), "crash")).inc()
