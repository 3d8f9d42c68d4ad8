import re
import shutil

from tests.support import PROJECT
from tests.support.running import docmill

# For each registry, the line after which the page's entry goes.
ANCHORS = {"extraction/formats/registry.py": "    *SERVED_TYPES,\n", "extraction/render/registry.py": "RENDERERS = {\n"}


def test_the_pages_format_and_output_work_as_written(tmp_path):
    package = shutil.copytree(PROJECT / "src/docmill", tmp_path / "docmill")
    page = (PROJECT / "docs/explanation/architecture.md").read_text()
    for name, code in re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```', page, re.M | re.S):
        if name in ANCHORS:
            code = (package / name).read_text().replace(ANCHORS[name], ANCHORS[name] + code)
        if name == "extraction/render/registry.py":
            code = f"from docmill.extraction.render.word_count import render_word_count\n{code}"
        (package / name).write_text(code)
    (tmp_path / "a.note").write_text("%NOTE\nHello there")

    text = docmill("extract", "a.note", cwd=tmp_path, PYTHONPATH=str(tmp_path))
    count = docmill("extract", "a.note", "--format", "count", cwd=tmp_path, PYTHONPATH=str(tmp_path))

    assert (text.stdout, count.stdout) == ("Hello there\n", "a.note: 2 words\n"), (text, count)
