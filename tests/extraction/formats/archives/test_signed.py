import pytest
from asn1crypto import cms
from hypothesis import given

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.archives.signed import SignedFormat
from tests.extraction.formats.embedded import outline, unpack_or_refuse
from tests.extraction.formats.parsing import changed, changes
from tests.support.containers import eml
from tests.support.files import text_pdf


def signed(data):
    content = {"content_type": "data", "content": data}
    signed_data = {"version": "v1", "digest_algorithms": [], "encap_content_info": content, "signer_infos": []}
    return cms.ContentInfo({"content_type": "signed_data", "content": signed_data}).dump()


def test_a_mail_inside_its_signature_is_read(read):
    result = read(eml({"smime.p7m": signed(eml({"a.pdf": text_pdf("one")}))}))
    assert outline(result)["smime.p7m/content/a.pdf"] == "one\n"


def test_a_signed_pdf_is_still_a_pdf(read):
    assert read(signed(text_pdf("one"))).text == "one\n"


def test_encrypted_content_is_refused_as_locked(read):
    with pytest.raises(ExtractionError) as caught:
        read(signed(bytes(300)).replace(b"\x01\x07\x02", b"\x01\x07\x03"))
    assert caught.value.code == "PASSWORD_PROTECTED"


@given(changes)
def test_a_damaged_wrapper_is_read_or_refused(edits):
    unpack_or_refuse(SignedFormat(), changed(signed(b"one"), edits))
