import json

from tests.invoices.layouts import code_as_image, invoice_pdf
from tests.support.running import docmill


def test_each_file_gets_a_json_file_and_a_damaged_one_fails_alone(tmp_path):
    (tmp_path / "a.pdf").write_bytes(invoice_pdf(language="fin"))
    (tmp_path / "b.pdf").write_bytes(b"%PDF-1.4")
    done = docmill("invoice", "--lang", "swe", "--out", "out", "a.pdf", "b.pdf", cwd=tmp_path)
    assert (done.returncode, "b.pdf" in done.stderr) == (1, True)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a.json"]
    result = json.loads((tmp_path / "out/a.json").read_text())
    assert list(result) == ["file", "version", "fields", "line_items", "pairs", "pages", "warnings"]
    total = result["fields"]["total"]
    assert len(total.pop("box")) == 4
    assert total == {
        "value": "5366.25",
        "status": "verified",
        "source": "text",
        "page": 1,
        "reason": "Net plus VAT is the total.",
        "label": "Lasku yhteensä",
        "alternatives": [],
    }


def test_a_conflict_is_named_on_stderr_and_the_layout_setting_changes_nothing(tmp_path):
    (tmp_path / "a.pdf").write_bytes(invoice_pdf(code_as_image("SPD*1.0*AM:1.00")))
    done = docmill("invoice", "a.pdf", cwd=tmp_path, DOCMILL_LAYOUT="reading")
    assert json.loads(done.stdout)["fields"]["total"]["value"] == "5366.25"
    assert "a.pdf: total is in conflict" in done.stderr


def test_label_files_are_added_and_a_wrong_one_stops_the_command(tmp_path):
    (tmp_path / "a.txt").write_text("Importe  45,00\nFolio  17\n")
    (tmp_path / "one.toml").write_text('total = ["importe"]')
    (tmp_path / "two.toml").write_text('invoice_number = ["folio"]')
    done = docmill("invoice", "--labels", "one.toml", "--labels", "two.toml", "a.txt", cwd=tmp_path)
    assert [field["value"] for field in json.loads(done.stdout)["fields"].values()] == ["17", "45.00"]
    done = docmill("invoice", "--labels", "none.toml", "a.txt", cwd=tmp_path)
    assert (done.returncode, done.stdout, "none.toml cannot be read" in done.stderr) == (2, "", True)
