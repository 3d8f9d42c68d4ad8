"""Writes the tables of docs/settings.md from the settings' own descriptions: python -m tests.docs.settings_page"""

import re

from pydantic import SecretStr

from docmill.settings import Settings
from docmill.settings.caf import CafSettings
from docmill.settings.extractor import ExtractorSettings
from tests.support import PROJECT

PAGE = PROJECT / "docs/settings.md"


def page():
    tables = iter([table(Settings), table(ExtractorSettings, Settings), table(CafSettings)])
    return re.sub(r"^\| Key \| Default \| Meaning \|\n(\|.*\n)*", lambda _: next(tables), PAGE.read_text(), flags=re.M)


def table(model, told=None):
    fields = {key: field for key, field in model.model_fields.items() if not told or key not in told.model_fields}
    rows = [f"| `{key}` | {default(field)} | {field.description} |\n" for key, field in fields.items()]
    return "| Key | Default | Meaning |\n|---|---|---|\n" + "".join(rows)


def default(field):
    value = field.default.get_secret_value() if isinstance(field.default, SecretStr) else field.default
    if field.default_factory or value in (None, ()):
        return ""
    return f"`{str(value).lower() if isinstance(value, bool) else value}`"


if __name__ == "__main__":
    PAGE.write_text(page())
