"""OCR: from an image to words with boxes.

Start at `pipeline`, which hands an image to one of two backends, `rapid` or `tesseract`. The steps of `rapid` are:

1. Detection finds the lines of text: `detector`, then `missed_text`.
2. Geometry makes them level: `orientation`, `deskewed_page`, `line_box` and `line_crop`.
3. Recognition reads each line: `recognizer`, `ctc`, `segmentation` and `confusables`.

Only `engines`, `languages` and `result` are cheap to import. The other modules belong in a child process.
"""
