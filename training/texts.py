"""Random lines of text like those on invoices and receipts. The words are nonsense, so no language is favoured."""

import random
import string

from docmill.extraction.ocr.languages import ALPHABETS

_VOWELS = "aaaeeeeiiioouuy"
_CONSONANTS = "bbccdddffgghhjkklllmmnnnppqrrrrssssttttvvwxz"
_ACCENTED_VOWELS = "àáâãäåæèéêëìíîïòóôõöøùúûüýāăąēėęěīįıőœūůűųŵŷə"
# Half of the lines are in these languages, whose letters the original model misreads most often.
_COMMON_LANGUAGES = ("swe", "swe", "nor", "dan", "dan", "pol", "pol", "ces", "ces", "deu", "eng", "eng", "eng")
_ACCENT_RATE = 0.2
_MIN_CHARACTERS = 4
_MAX_CHARACTERS = 17  # Short lines cost less, and the model looks at little more than a word.
# In these patterns, 9 is any digit, A is any capital, and w is a word.
_AMOUNTS = ("9{}99", "99{}99", "99{}99", "999{}99", "9999{}99", "-99{}99", "0{}00", "9{}00", "99{}90", "9 999{}99")
_CODES = (
    *("9,999.99", "9.999,99", "99:99", "99:99:99", "99/99/2099", "2099-99-99", "99.99.2099", "9", "99", "999", "9999"),
    *("99%", "9999999", "999-9999", "AA999999", "A99", "#9999", "(99)", "9x", "$9.99", "€99,99", "£9.99", "AA9.99"),
    *("w@w.w", "w/w", "w-w", "(w)", '"w"', "w's", "&", "*", "=", "+99", "-", ":", "@", "§9", "A", "A.A.", "w!", "w?"),
)
_LETTERS = string.ascii_lowercase + "".join(ALPHABETS.values())
CHARACTERS = frozenset(_LETTERS + _LETTERS.upper() + string.digits + "".join(_CODES) + " ")


def random_line(rng: random.Random) -> str:
    language = rng.choice(rng.choice((_COMMON_LANGUAGES, tuple(ALPHABETS))))
    case = rng.choice((_upper, _upper, _title, None, None))
    decimal_mark = rng.choice(".,")
    length = rng.randint(_MIN_CHARACTERS, _MAX_CHARACTERS)
    parts: list[str] = []
    while len(" ".join(parts)) < length:
        kind = rng.choices(("word", "amount", "code"), (7, 1.5, 1.5))[0]
        if kind == "word":
            word = _word(rng, ALPHABETS[language]) + rng.choices(("", ",", ".", ":"), (20, 1, 1, 1))[0]
            parts.append((case or rng.choice((str, str, str, _title)))(word))
        else:
            pattern = rng.choice(_AMOUNTS).format(decimal_mark) if kind == "amount" else rng.choice(_CODES)
            parts.append("".join(_fill(rng, symbol) for symbol in pattern))
    return " ".join(parts)


def _word(rng: random.Random, accented: str) -> str:
    letters = []
    is_vowel = rng.random() < 1 / 3
    for _ in range(rng.randint(2, 9)):
        choices = [letter for letter in accented if (letter in _ACCENTED_VOWELS) == is_vowel and letter.islower()]
        plain = _VOWELS if is_vowel else _CONSONANTS
        letters.append(rng.choice(choices if choices and rng.random() < _ACCENT_RATE * (1 + is_vowel) else plain))
        is_vowel = rng.random() < (1 / 8 if is_vowel else 2 / 3)
    word = "".join(letters)
    return word.replace("i", "İ", 1) if "İ" in accented and word.startswith("i") else word


def _fill(rng: random.Random, symbol: str) -> str:
    if symbol == "w":
        return _word(rng, "")[:5]
    return rng.choice({"9": string.digits, "A": string.ascii_uppercase}.get(symbol, symbol))


def _upper(word: str) -> str:
    return word.upper()


def _title(word: str) -> str:
    return word[0].upper() + word[1:]
