"""Each built-in setting, declared once, and the loader that reads files and environment variables."""
