"""Files inside a CMS (PKCS #7) wrapper: signed mail as `smime.p7m`, and signed invoices."""

import io
from collections.abc import Iterator
from typing import IO

from asn1crypto import cms

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.base import EmbeddedFile, Format, PageCount, Parsed
from docmill.settings.extraction import Options


class SignedFormat(Format):
    """Yields the file that was signed. The signature is not checked."""

    def parse(self, file: IO[bytes], pages: range, options: Options) -> Iterator[Parsed]:
        try:
            wrapper = cms.ContentInfo.load(file.read())
            if wrapper["content_type"].native != "signed_data":
                raise ExtractionError("PASSWORD_PROTECTED", "The file is encrypted with S/MIME. Send it decrypted.")
            content = wrapper["content"]["encap_content_info"]["content"].native
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            raise ExtractionError("CORRUPT_FILE", "The signed file is damaged. Get a new copy of it.") from error
        if not isinstance(content, bytes):
            raise ExtractionError("UNSUPPORTED_TYPE", "The file is only a signature. Send the file that was signed.")
        yield EmbeddedFile("content", io.BytesIO(content), is_content=True)
        yield PageCount(0)
