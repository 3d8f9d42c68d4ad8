"""Build docmill's OCR models from PaddlePaddle's. Run `python -m training --help`."""
