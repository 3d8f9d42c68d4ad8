"""Write the tables of docs/reference/settings.md. Run it as `python -m tests.docs.settings_page`."""

import dataclasses
import re

from pydantic import SecretStr

from docmill.core.worker_settings import keys_of
from docmill.settings.caf import CafSettings
from docmill.settings.extractor import ExtractorSettings
from docmill.settings.http import HttpSettings
from docmill.settings.service import Settings
from tests.support import PROJECT

PAGE = PROJECT / "docs/reference/settings.md"


def page():
    tables = iter([table(Settings), table(ExtractorSettings, Settings), table(HttpSettings), table(CafSettings)])
    return re.sub(r"^\| Key \| Default \| Meaning \|\n(\|.*\n)*", lambda _: next(tables), PAGE.read_text(), flags=re.M)


def table(model, told=None):
    fields = {field.name: field for field in dataclasses.fields(model) if not told or field.name not in keys_of(told)}
    rows = [f"| `{key}` | {default(field)} | {field.metadata['description']} |\n" for key, field in fields.items()]
    return "| Key | Default | Meaning |\n|---|---|---|\n" + "".join(rows)


def default(field):
    value = field.default.get_secret_value() if isinstance(field.default, SecretStr) else field.default
    if value in (dataclasses.MISSING, None, (), ""):
        return ""
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


if __name__ == "__main__":
    PAGE.write_text(page())
