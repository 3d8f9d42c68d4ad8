"""Language codes as Tesseract spells them, and the other spellings that people try."""

import re

# Each of Tesseract's codes, with its ISO 639-1 code, other ISO 639-2 codes, and its name.
_SPELLINGS = """
    afr af afrikaans, amh am amharic, ara ar arabic, asm as assamese, aze az azerbaijani, bel be belarusian,
    ben bn bengali, bod bo tib tibetan, bos bs bosnian, bre br breton, bul bg bulgarian, cat ca catalan, ceb cebuano,
    ces cs cz cze czech, chi_sim zh zho chi chinese zh-cn zh-hans, chi_tra zh-tw zh-hk zh-hant, chr cherokee,
    cos co corsican, cym cy wel welsh, dan da dk danish dansk, deu de ger german deutsch, div dv dhivehi,
    dzo dz dzongkha, ell el gre greek, eng en english, enm, epo eo esperanto, equ, est et estonian,
    eus eu baq basque, fao fo faroese, fas fa per persian, fil tl filipino, fin fi finnish suomi, fra fr fre french,
    frk, frm, fry fy frisian, gla gd gaelic, gle ga irish, glg gl galician, grc, guj gu gujarati, hat ht haitian,
    heb he hebrew, hin hi hindi, hrv hr croatian, hun hu hungarian, hye hy arm armenian, iku iu inuktitut,
    ind id indonesian, isl is ice icelandic, ita it italian, jav jv javanese, jpn ja jp japanese, kan kn kannada,
    kat ka geo georgian, kaz kk kazakh, khm km khmer, kir ky kyrgyz, kmr ku kurdish, kor ko korean, lao lo,
    lat la latin, lav lv latvian, lit lt lithuanian, ltz lb luxembourgish, mal ml malayalam, mar mr marathi,
    mkd mk mac macedonian, mlt mt maltese, mon mn mongolian, mri mi maori, msa ms may malay, mya my bur burmese,
    nep ne nepali, nld nl dut dutch, nor no nb nn nob nno norwegian norsk, oci oc occitan, ori or oriya, osd,
    pan pa punjabi, pol pl polish, por pt portuguese, pus ps pashto, que qu quechua, ron ro rum romanian,
    rus ru russian, san sa sanskrit, sin si sinhala, slk sk slo slovak, slv sl slovenian, snd sd sindhi,
    spa es spanish, sqi sq alb albanian, srp sr serbian, srp_latn sr-latn, sun su sundanese, swa sw swahili,
    swe sv se swedish svenska, syr syriac, tam ta tamil, tat tt tatar, tel te telugu, tgk tg tajik, tha th thai,
    tir ti tigrinya, ton to tongan, tur tr turkish, uig ug uyghur, ukr uk ukrainian, urd ur urdu, uzb uz uzbek,
    vie vi vietnamese, yid yi yiddish, yor yo yoruba, aze_cyrl, chi_sim_vert, chi_tra_vert, dan_frak, deu_frak,
    deu_latf, ita_old, jpn_vert, kat_old, kor_vert, kur, slk_frak, spa_old, tgl, uzb_cyrl
"""
_CODE_BY_SPELLING = {
    spelling: spellings[0] for spellings in map(str.split, _SPELLINGS.split(",")) for spelling in spellings
}
_MIN_CODE_LENGTH = 3


def split_languages(text: str) -> tuple[str, ...]:
    """Split a list of languages at plus signs, commas and spaces."""
    return tuple(text.replace("+", " ").replace(",", " ").split())


def two_letter_code(code: str) -> str:
    """Return the ISO 639-1 code for one of Tesseract's, or the same code if there is none."""
    spellings = (spelling for spelling, meant in _CODE_BY_SPELLING.items() if meant == code)
    return next((spelling for spelling in spellings if len(spelling) < _MIN_CODE_LENGTH), code)


def is_standard_language(code: str) -> bool:
    """Tell whether Tesseract publishes data of this name. Users may install data of other names too."""
    return code.startswith("script/") or _CODE_BY_SPELLING.get(code.lower()) == code.lower()


def check_languages(text: str) -> str:
    """Return a list of languages unchanged, or raise ValueError with the right spelling."""
    languages = split_languages(text)
    if not languages:
        raise ValueError("name a language as Tesseract does, such as eng, or several, such as eng+swe")
    corrected = tuple(map(_correct, languages))
    if corrected != languages:
        raise ValueError(f"spell languages as Tesseract does: write {'+'.join(corrected)}")
    if any(len(language) < _MIN_CODE_LENGTH for language in languages):
        raise ValueError("spell languages as Tesseract does, with three letters, such as eng or eng+swe")
    return text


def _correct(language: str) -> str:
    if is_standard_language(language):
        return language
    spelling = language.lower().replace("_", "-")
    # A locale such as sv_SE.UTF-8 begins with a two-letter code.
    locale = re.match(r"[a-z]{2}(?=-[a-z]{2}\b)", spelling)
    return _CODE_BY_SPELLING.get(spelling) or _CODE_BY_SPELLING.get(locale[0] if locale else "") or language
