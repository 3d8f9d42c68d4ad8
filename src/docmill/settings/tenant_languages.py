"""The languages that tenants and commands name for themselves."""

import re

from docmill.settings.languages import check_languages, split_languages

_MAX_LANGUAGES = 10  # Each one makes Tesseract slower and larger, and a command must not be able to load them all.
_CODE = re.compile(r"(script/)?[A-Za-z][\w.-]{0,31}", re.ASCII)


def normalize_languages(text: str) -> str:
    """Return a list of languages in the form `eng+swe`. Raise ValueError, with the fix, if it is not one."""
    codes = dict.fromkeys(split_languages(text))
    if len(codes) > _MAX_LANGUAGES or not all(map(_CODE.fullmatch, codes)):
        raise ValueError(f"name at most {_MAX_LANGUAGES} languages as Tesseract spells them, such as eng+swe")
    return check_languages("+".join(code.lower() if len(code) == 3 else code for code in codes))


def parse_tenant_languages(setting: str) -> dict[str, str]:
    """Read `TENANT=LANGUAGES` pairs between commas. Raise ValueError for any other entry."""
    languages_by_tenant: dict[str, str] = {}
    for entry in filter(None, map(str.strip, setting.split(","))):
        tenant, _, languages = map(str.strip, entry.rpartition("="))
        if not tenant or "=" in tenant:
            raise ValueError(
                f"{entry!r} is not TENANT=LANGUAGE. Join one tenant's languages with +, as in acme=swe+eng"
            )
        if tenant in languages_by_tenant:
            raise ValueError(f"the tenant {tenant!r} is listed twice. Join its languages with +")
        try:
            languages_by_tenant[tenant] = normalize_languages(languages)
        except ValueError as error:
            raise ValueError(f"for the tenant {tenant!r}, {error}") from None
    return languages_by_tenant
