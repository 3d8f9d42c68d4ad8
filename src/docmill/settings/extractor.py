"""The extractor's keys in config.properties."""

import re
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, field_validator

EMBEDDED = "embedded"

_Seconds = Annotated[float, Field(gt=0, le=1_000_000, allow_inf_nan=False)]
_AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class ExtractorSettings(BaseModel):
    """Where files lie, which of them a command may name, and how they are read."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    s3_endpoint: str | None = Field(
        None, description="The S3 server's URL, or `embedded` for the folder store in `data_dir`, which is the default."
    )
    s3_access_key: SecretStr | None = Field(None, description="The S3 access key.")
    s3_secret_key: SecretStr | None = Field(None, description="The S3 secret key.")
    s3_region: str = Field("us-east-1", pattern=r"^[\w.-]+$", description="The region that requests are signed for.")
    s3_ca_file: Path | None = Field(None, description="A PEM file with the private CA of an `https://` S3 server.")
    s3_ambient_credentials: bool = Field(
        False,
        description="With no keys, take the `AWS_*` variables, a web identity, or the cloud's metadata address.",
    )
    download_timeout_seconds: _Seconds = Field(60, description="The time limit of one whole download.")
    upload_timeout_seconds: _Seconds = Field(60, description="The time limit of one whole upload.")
    data_dir: Path = Field(Path("docmill-data"), description="Holds the embedded queue and the folder store.")

    allowed_buckets: str = Field(
        "boost.app.*", description="The buckets that commands may name: patterns with `*`, between commas."
    )
    tenant_buckets: str | None = Field(
        None,
        description="Ties each tenant to its buckets: a template (`boost.app.{tenant}`), "
        "`TENANT=BUCKET` pairs, or both, between commas.",
    )

    ocr_engine: Annotated[Literal["auto", "rapidocr", "tesseract"], _AnyCase] = Field(
        "auto", description="`auto` takes RapidOCR for the languages that it covers, and Tesseract for the others."
    )
    ocr_mode: Annotated[Literal["auto", "never", "always"], _AnyCase] = Field(
        "auto", description="Whether OCR runs where a page needs it, never, or on every page."
    )
    ocr_model_dir: Path | None = Field(None, description="A folder with RapidOCR models of your own choice.")
    tesseract_language: str = Field("eng", description="The language for either engine; several as `eng+swe`.")
    tesseract_data_path: Path | None = Field(None, description="Tesseract's language data. It is found by itself.")
    layout: Annotated[Literal["physical", "reading"], _AnyCase] = Field(
        "physical", description="`physical` keeps rows and columns; `reading` gives prose column by column."
    )
    min_text_length_threshold: int = Field(
        50, ge=0, description="A page whose text layer has fewer characters goes to OCR, if it shows anything more."
    )
    allow_partial: bool = Field(
        False, description="A page that cannot be read is named as missing, instead of failing its document."
    )
    write_details: bool = Field(
        False, description="Store a JSON file beside each text, with every page's method, confidence and word boxes."
    )

    max_file_bytes: int = Field(512 << 20, gt=0, description="A larger file is refused before it is downloaded.")
    max_pages: int = Field(10_000, gt=0, description="A file with more pages is refused.")
    max_pixels: int = Field(200_000_000, gt=0, description="A picture with more pixels is refused.")
    parse_timeout_seconds: _Seconds = Field(60, description="The time limit for one page's text layer.")
    ocr_timeout_seconds: _Seconds = Field(120, description="The time limit for one page's OCR.")
    document_timeout_seconds: _Seconds = Field(1200, description="The time limit for one whole document.")
    memory_limit_mb: int = Field(4096, gt=0, description="A process that grows past this is ended.")
    processes: int | None = Field(None, gt=0, description="How many pages are read at once. By default, one a core.")
    temp_dir: Path | None = Field(None, description="The temporary folder of the processes that read files.")

    @field_validator("s3_endpoint")
    @classmethod
    def _check_endpoint(cls, endpoint: str | None) -> str | None:
        if endpoint is None or endpoint.lower() == EMBEDDED:
            return endpoint and EMBEDDED
        # The MinIO SDK for Java takes a bare host, and means HTTPS by it.
        url = urlsplit(endpoint if "://" in endpoint else f"https://{endpoint}")
        host = r"([a-zA-Z0-9_.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?"
        plain = re.fullmatch(host, url.netloc) and url.port != 0 and not (url.path.strip("/") or url.query)
        if url.scheme not in ("http", "https") or not plain:
            raise ValueError(f"write http://HOST:PORT or https://HOST, with no user or path, or `{EMBEDDED}`")
        return f"{url.scheme}://{url.netloc}"

    @field_validator("allowed_buckets")
    @classmethod
    def _check_patterns(cls, patterns: str) -> str:
        if not all(re.fullmatch(r"[\w.*-]*", pattern.strip()) for pattern in patterns.split(",")):
            raise ValueError("write buckets' names, with * for any characters, between commas")
        return patterns

    @field_validator("tenant_buckets")
    @classmethod
    def _check_ties(cls, ties: str | None) -> str | None:
        from docmill.text_extractor.tenants import parse_ties

        parse_ties(ties or "")
        return ties
