"""Makes mail, archives and PDFs that hold other files."""

import io
import struct
import tarfile
import zipfile
import zlib
from email.message import EmailMessage

_END_OF_CHAIN = 0xFFFFFFFE
_NO_ENTRY = 0xFFFFFFFF
_SECTOR = 512
_MINI_SECTOR = 64
_MINI_LIMIT = 4096


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def tarred(members, compression=""):
    """A member is bytes, or the text of a symbolic link's target."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=f"w:{compression}") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(data, str):
                member.type = tarfile.SYMTYPE
                member.linkname = data
                archive.addfile(member)
            else:
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def mail(attachments=(), body="Two invoices follow.", subject="Invoices"):
    """`attachments` is a dictionary, or pairs of a name and bytes."""
    message = EmailMessage()
    message["From"] = "billing@example.com"
    message["To"] = "payables@example.org"
    message["Subject"] = subject
    message.set_content(body)
    for name, data in attachments.items() if isinstance(attachments, dict) else attachments:
        message.add_attachment(data, maintype="application", subtype="octet-stream", filename=name)
    return message


def eml(*arguments, **options):
    return mail(*arguments, **options).as_bytes()


def msg(properties, attachments=(), recipients=()):
    """Properties map a tag to text, to bytes or to a number. Tag 0x3701 may be the `msg_storage` of another mail."""
    return compound_file(msg_storage(properties, attachments, recipients, header_bytes=32))


def msg_storage(properties, attachments=(), recipients=(), header_bytes=24):
    header = struct.pack("<20xI", len(attachments)).ljust(header_bytes, b"\0")[:header_bytes]
    storage = {"__properties_version1.0": header}
    for tag, value in properties.items():
        if isinstance(value, int):
            storage["__properties_version1.0"] += struct.pack("<HH4xQ", 0x40 if value >> 32 else 0x3, tag, value)
        elif isinstance(value, str):
            storage[f"__substg1.0_{tag:04X}001F"] = value.encode("utf-16-le")
        elif isinstance(value, dict):
            storage[f"__substg1.0_{tag:04X}000D"] = value
        else:
            storage[f"__substg1.0_{tag:04X}{'0102' if tag in (0x1009, 0x1013, 0x3701) else '001E'}"] = value
    for prefix, children in (("attach", attachments), ("recip", recipients)):
        for index, child in enumerate(children):
            storage[f"__{prefix}_version1.0_#{index:08X}"] = msg_storage(child, header_bytes=8)
    return storage


def compound_file(root):
    """Write a compound file ([MS-CFB]) of up to 7 MB. A storage is a dictionary, and a stream is bytes."""
    sectors = (bytearray(), [], _SECTOR)
    mini_sectors = (bytearray(), [], _MINI_SECTOR)
    entries = []

    def allocate(data, space):
        content, table, size = space
        if not data:
            return _END_OF_CHAIN
        start = len(table)
        count = -(-len(data) // size)
        content += data.ljust(count * size, b"\0")
        table += [*range(start + 1, start + count), _END_OF_CHAIN]
        return start

    def add_siblings(items):
        if not items:
            return _NO_ENTRY
        middle = len(items) // 2
        name, value = items[middle]
        index = len(entries)
        entries.append(None)
        links = (add_siblings(items[:middle]), add_siblings(items[middle + 1 :]))
        if isinstance(value, dict):
            entries[index] = _directory_entry(name, 1, *links, add_children(value), 0, 0)
        else:
            start = allocate(value, mini_sectors if len(value) < _MINI_LIMIT else sectors)
            entries[index] = _directory_entry(name, 2, *links, _NO_ENTRY, start, len(value))
        return index

    def add_children(storage):
        return add_siblings(sorted(storage.items(), key=lambda item: (len(item[0]), item[0].upper())))

    def packed(table):
        return struct.pack(f"<{len(table)}I", *table).ljust(-(-len(table) // 128) * _SECTOR, b"\xff")

    entries.append(None)
    child = add_children(root)
    mini_stream = bytes(mini_sectors[0])
    mini_start = allocate(mini_stream, sectors)
    entries[0] = _directory_entry("Root Entry", 5, _NO_ENTRY, _NO_ENTRY, child, mini_start, len(mini_stream))
    mini_table = packed(mini_sectors[1])
    mini_table_start = allocate(mini_table, sectors)
    directory_start = allocate(b"".join(entries), sectors)
    content, table, _ = sectors
    table_sectors = range(len(table), len(table) + len(table) // 127 + 1)
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H10x8I",
        *(0x3E, 3, 0xFFFE, 9, 6, len(table_sectors), directory_start, 0, _MINI_LIMIT),
        *(mini_table_start, len(mini_table) // _SECTOR, _END_OF_CHAIN, 0),
    )
    header += struct.pack(f"<{len(table_sectors)}I", *table_sectors)
    whole_table = packed(table + [0xFFFFFFFD] * len(table_sectors)).ljust(len(table_sectors) * _SECTOR, b"\xff")
    return header.ljust(_SECTOR, b"\xff") + bytes(content) + whole_table


def _directory_entry(name, kind, left, right, child, start, size):
    encoded = name.encode("utf-16-le")
    return struct.pack("<64sHBBIII36xIQ", encoded, len(encoded) + 2, kind, 1, left, right, child, start, size)


def tnef(properties, attachments=(), code_page=1252):
    """An attachment is an 8-bit name and bytes, or else properties. These map a tag to text or to bytes."""

    def attribute(level, name, data):
        return struct.pack("<BII", level, name, len(data)) + data + struct.pack("<H", sum(data) & 0xFFFF)

    def property_list(values):
        data = struct.pack("<I", len(values))
        for tag, value in values.items():
            kind = 0x1F if isinstance(value, str) else 0xD if tag == 0x3701 else 0x102
            value = f"{value}\0".encode("utf-16-le") if kind == 0x1F else bytes(16) * (kind == 0xD) + value
            data += struct.pack("<HHII", kind, tag, 1, len(value)) + value + bytes(-len(value) % 4)
        return data

    parts = [b"\x78\x9f\x3e\x22\x01\x00", attribute(1, 0x69007, struct.pack("<II", code_page, 0))]
    parts.append(attribute(1, 0x69003, property_list(properties)))
    for attachment in attachments:
        parts.append(attribute(2, 0x69002, bytes(14)))
        if isinstance(attachment, dict):
            parts.append(attribute(2, 0x69005, property_list(attachment)))
        else:
            parts += [attribute(2, 0x18010, attachment[0] + b"\0"), attribute(2, 0x6800F, attachment[1])]
    return b"".join(parts)


def pdf_holding(files=(), *, pinned=(), is_portfolio=False, page_count=1, annotation=b""):
    """A cover with attachments. `pinned` files are in annotations on its last page, beside any other `annotation`.

    All dictionaries are in a compressed object stream, so that a search of the bytes cannot find them.
    """
    cover = b"BT /F 12 Tf 60 780 Td (This cover has enough text on it that nobody would send it to OCR.) Tj ET"
    streams = {3: cover}
    objects = {}

    def add(table, content):
        number = 3 + len(streams) + len(objects)
        table[number] = content
        return number

    def specification(name, data):
        text = b"<%s>" % f"\ufeff{name}".encode("utf-16-be").hex().encode()
        return text, add(objects, b"<</Type/Filespec/F(file)/UF%s/EF<</F %d 0 R>>>>" % (text, add(streams, data)))

    names = b" ".join(b"%s %d 0 R" % specification(*item) for item in sorted(dict(files).items()))
    pin = b"<</Type/Annot/Subtype/FileAttachment/Rect[9 9 29 29]/FS %d 0 R>>"
    pins = b"".join(pin % specification(*item)[1] for item in dict(pinned).items())
    page = b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 3 0 R/Annots[%s]/Resources<</Font<</F%s>>>>>>"
    font = b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
    annotations = [b""] * (page_count - 1) + [annotation + pins]
    kids = b" ".join(b"%d 0 R" % add(objects, page % (each, font)) for each in annotations)
    collection = b"/Collection<</View/D>>" if is_portfolio else b""
    objects[1] = b"<</Type/Catalog/Pages 2 0 R/Names<</EmbeddedFiles<</Names[%s]>>>>%s>>" % (names, collection)
    objects[2] = b"<</Type/Pages/Kids[%s]/Count %d>>" % (kids, page_count)
    return _pdf_with_object_stream(objects, streams)


def _pdf_with_object_stream(objects, streams):
    file = io.BytesIO(b"%PDF-1.7\n")
    file.seek(0, io.SEEK_END)
    rows = {0: (0, 0, 0)}

    def write(number, data, entries=b""):
        rows[number] = (1, file.tell(), 0)
        data = zlib.compress(data)
        file.write(b"%d 0 obj\n<<%s/Filter/FlateDecode/Length %d>>\nstream\n" % (number, entries, len(data)))
        file.write(data + b"\nendstream\nendobj\n")

    for number, data in streams.items():
        write(number, data)
    holder = len(objects) + len(streams) + 1
    index = io.BytesIO()
    body = io.BytesIO()
    for position, (number, content) in enumerate(objects.items()):
        rows[number] = (2, holder, position)
        index.write(b"%d %d " % (number, body.tell()))
        body.write(content + b"\n")
    write(holder, index.getvalue() + body.getvalue(), b"/Type/ObjStm/N %d/First %d" % (len(objects), index.tell()))
    start = file.tell()
    rows[holder + 1] = (1, start, 0)
    table = b"".join(struct.pack(">BIH", *rows[number]) for number in sorted(rows))
    write(holder + 1, table, b"/Type/XRef/W[1 4 2]/Root 1 0 R/Size %d" % len(rows))
    return file.getvalue() + b"startxref\n%d\n%%%%EOF\n" % start
