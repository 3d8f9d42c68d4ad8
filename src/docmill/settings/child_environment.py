"""The environment variables of the processes that open untrusted files."""

import os

# Only these are inherited, and so no credentials are.
_INHERITED_VARIABLES = (
    *("PATH", "HOME", "TMPDIR", "XDG_CACHE_HOME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TESSDATA_PREFIX"),
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONHOME", "PYTHONPYCACHEPREFIX"),
)
# The libraries read these as they are imported. A process for each core is faster than threads.
LIBRARY_VARIABLES = {
    "OMP_THREAD_LIMIT": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}
_PARSER_VARIABLES = {
    # PDFium frees and allocates the same few megabytes for each page. Keeping them saves the kernel's work.
    "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    # Arrays as short as a page's gain nothing from AVX-512, and on some processors it lowers the clock speed.
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_SPR",
}


def ocr_environment(temp_dir: os.PathLike[str] | None = None) -> dict[str, str]:
    environment = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
    if temp_dir:
        environment["TMPDIR"] = os.fspath(temp_dir)
    return environment | LIBRARY_VARIABLES


def parser_environment(temp_dir: os.PathLike[str] | None = None) -> dict[str, str]:
    return ocr_environment(temp_dir) | _PARSER_VARIABLES
