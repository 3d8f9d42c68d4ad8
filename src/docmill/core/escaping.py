"""Makes untrusted text safe to print."""


def escape_controls(text: str) -> str:
    """Escape every character that could start a line or control a terminal."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
