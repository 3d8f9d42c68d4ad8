"""Makes office files."""

import io
import struct
import zipfile

import xlsxwriter
from xlwt.CompoundDoc import XlsDoc

_OPEN_XML = "http://schemas.openxmlformats.org"
_NAMESPACES = (
    f'xmlns:w="{_OPEN_XML}/wordprocessingml/2006/main" xmlns:a="{_OPEN_XML}/drawingml/2006/main" '
    f'xmlns:p="{_OPEN_XML}/presentationml/2006/main" xmlns:r="{_OPEN_XML}/officeDocument/2006/relationships" '
    f'xmlns:mc="{_OPEN_XML}/markup-compatibility/2006"'
)
_ODF_NAMESPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "text", "table", "style", "drawing")
)


def zipped(parts, compression=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in parts.items():
            archive.writestr(zipfile.ZipInfo(name), data, compression)
    return file.getvalue()


def parts_of(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def part(root, inside, attributes=""):
    return f"<{root} {_NAMESPACES} {attributes}>{inside}</{root}>"


def links(**targets):
    """Each keyword is a link's id and, without its digits, its kind."""
    entries = (
        f'<Relationship Id="{name}" Type="x/{name.rstrip("0123456789")}" Target="{target}"/>'
        for name, target in targets.items()
    )
    return f"<Relationships>{''.join(entries)}</Relationships>"


def docx(body, **others):
    """Each keyword is the kind of a further part."""
    return zipped(
        {
            "_rels/.rels": links(officeDocument="word/document.xml"),
            "word/document.xml": part("w:document", f"<w:body>{body}</w:body>"),
            "word/_rels/document.xml.rels": links(**{kind: f"{kind}.xml" for kind in others}),
            **{f"word/{kind}.xml": part(f"w:{kind}", inside) for kind, inside in others.items()},
        }
    )


def xlsx(fill, **options):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, **options}) as book:
        fill(book)
    return file.getvalue()


def open_document(kind, body, styles="", master_pages="", manifest=""):
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": f"<manifest>{manifest}</manifest>",
            "content.xml": f"<office:document-content {_ODF_NAMESPACES}><office:automatic-styles>{styles}"
            f"</office:automatic-styles><office:body><office:{kind}>{body}</office:{kind}></office:body>"
            "</office:document-content>",
            "styles.xml": f"<office:document-styles {_ODF_NAMESPACES}><office:master-styles>{master_pages}"
            "</office:master-styles></office:document-styles>",
        }
    )


def compound_file(name, stream):
    """A file with one stream. Xlwt writes it as a workbook's, and it is then renamed."""
    file = io.BytesIO()
    XlsDoc().save(file, stream)

    def entry(name):
        encoded = f"{name}\0".encode("utf-16-le")
        return encoded.ljust(64, b"\0") + struct.pack("<H", len(encoded))

    return file.getvalue().replace(entry("Workbook"), entry(name))
