"""PDFs, through PDFium. Only a child process imports this package, on one thread. Start reading at `format`."""
