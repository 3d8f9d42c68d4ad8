"""PDFs, through PDFium. Only a supervised process imports this package, on one thread."""
