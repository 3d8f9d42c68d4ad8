"""HEIC photographs, as iPhones take them. The decoder is an extra, since its codec is covered by patents."""

from typing import IO

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.image import ImageFormat


class HeicFormat(ImageFormat):
    """An image whose decoder may be missing."""

    def accepts(self, file: IO[bytes]) -> bool:
        try:
            import pi_heif
        except ImportError:
            raise ExtractionError(
                "UNSUPPORTED_TYPE", "A HEIC image needs an extra. Install docmill[heic], or send the image as a JPEG."
            ) from None
        pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False, decode_threads=1)
        return True
