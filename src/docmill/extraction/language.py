"""Tells a text's language from its script and its most common words, which include the words of invoices."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

_SAMPLE_CHARACTERS = 2000
_MAX_PAGE_CHARACTERS = 4 * _SAMPLE_CHARACTERS  # Aligned text can be mostly spaces, which the sample leaves out.
_MIN_COMMON_WORDS = 3  # One or two can be names or abbreviations.
_MIN_COMMON_WORDS_IF_UNLISTED = 9  # The expected language has no list here, and may share words with one that has.
_EXPECTED_LANGUAGE_BONUS = 1.5  # It takes a lead of two words to overrule a language that was asked for.
_MIN_SCRIPT_LETTERS = 20  # A name or a formula in another script must not decide.
_MIN_SCRIPT_SHARE = 0.25

_COMMON_WORDS = {
    "eng": "the and of to in is for with that this are be by on from your you our not have was will please invoice"
    " amount due payment number date total quantity price description tax order thank",
    "swe": "och att det som är på för med av till den har inte om ett vi vid från ska kan eller efter vår er faktura"
    " fakturanummer fakturadatum förfallodatum betala betalning belopp moms summa antal pris kvitto tack",
    "nor": "og at det som er på for med av til den har ikke om et vi ved fra skal kan eller etter vår å ble faktura"
    " fakturanummer fakturadato forfallsdato betale betaling beløp mva sum antall pris kvittering takk",
    "dan": "og at det som er på for med af til den har ikke om et vi ved fra skal kan eller efter vores blev faktura"
    " fakturanummer fakturadato forfaldsdato betale betaling beløb moms alt antal pris kvittering tak",
    "fin": "ja on ei että se oli ovat tai kun myös mutta sekä joka ole tämä kanssa mukaan lasku laskun eräpäivä"
    " yhteensä alv määrä hinta viitenumero päivä maksu kiitos",
    "isl": "og að er sem til við það ekki með fyrir var um af frá eru reikningur samtals upphæð gjalddagi",
    "deu": "der die das und ist von mit den für auf nicht ein eine dem des zu im sie wir bei oder rechnung betrag"
    " summe menge preis datum nummer gesamt ust mwst bitte zahlung",
    "nld": "de het een en van is dat op te voor met niet zijn aan bij uw wij ook naar factuur factuurnummer bedrag"
    " totaal btw aantal prijs datum omschrijving betalen",
    "fra": "le la les des et est de du un une en pour dans que qui sur pas par au avec vous votre facture montant"
    " total tva ttc ht prix quantité date paiement",
    "spa": "el la los las de del y es en que un una por con para se no su al como más factura importe total iva"
    " precio cantidad fecha pago número",
    "por": "os as de do da dos das em que um uma por com para se não ao no na mais são fatura valor total iva preço"
    " quantidade data pagamento número",
    "ita": "il la le gli di del della che è un una per con non si in al sono nel dei fattura importo totale iva"
    " prezzo quantità data pagamento numero",
    "pol": "na się nie do że jest to od po za dla przez oraz jak są faktura kwota razem ilość cena data zapłaty"
    " wartość sprzedawca nabywca",
    "ces": "se na je že to do pro od za jsou nebo jako ale při být faktura částka celkem množství cena datum dph"
    " splatnosti dodavatel odběratel",
    "slk": "sa na je že to do pre od za sú alebo ako ale pri byť faktúra suma spolu množstvo cena dátum dph"
    " splatnosti dodávateľ odberateľ",
    "hun": "az és hogy nem egy is van meg vagy csak már volt számla összeg összesen áfa mennyiség fizetési dátum",
    "ron": "și şi de la în cu pe este nu care din pentru un sau sunt factura factură suma total tva cantitate preț",
    "tur": "ve bir bu için ile da de olarak çok daha olan gibi fatura tutar toplam kdv miktar fiyat tarihi ödeme",
    "est": "ja on ei et see oli või kui ka aga ning mis arve summa kokku käibemaks kogus hind kuupäev",
    "lav": "un ir ar par no uz ka vai kas lai arī bet rēķins summa kopā pvn daudzums cena datums",
    "lit": "ir yra su kad iš bet arba tai kaip už buvo sąskaita faktūra suma viso pvm kiekis kaina data",
    "rus": "и в не на что с по это как для от из или был к счет счёт сумма итого ндс количество цена оплаты",
    "ukr": "і в не на що з та це як для від до або був у рахунок сума разом пдв кількість ціна сплати",
    "bul": "и в не на че с за се да е от са това като фактура сума общо ддс количество цена плащане",
}

# A script means its first language, unless another was asked for. Japanese has ideographs too, so kana come first.
_LANGUAGES_BY_SCRIPT = {
    "\u3040-\u30ff": ("jpn",),
    "\uac00-\ud7a3": ("kor",),
    "\u4e00-\u9fff": ("chi_sim", "chi_tra", "jpn"),
    "\u0370-\u03ff": ("ell",),
    "\u05d0-\u05ea": ("heb", "yid"),
    "\u0620-\u06d3": ("ara", "fas", "urd"),
    "\u0900-\u097f": ("hin", "mar", "nep"),
    "\u0e00-\u0e7f": ("tha",),
}
_ANY_OF_THE_SCRIPTS = "[\u0370-\u1dff\u3040-\ud7a3]"


def detect_language(pages: Iterable[str], expected: tuple[str, ...]) -> str:
    """Return a language as Tesseract spells it. If the text is too short to tell, that is the first expected one."""
    sample = ""
    for page in pages:
        sample += " ".join(page[:_MAX_PAGE_CHARACTERS].split()) + " "
        if len(sample) >= _SAMPLE_CHARACTERS:
            break
    sample = sample[:_SAMPLE_CHARACTERS].lower()
    return _by_script(sample, expected) or _by_common_words(sample, expected) or expected[0]


def _by_script(sample: str, expected: tuple[str, ...]) -> str | None:
    if not re.search(_ANY_OF_THE_SCRIPTS, sample):
        return None
    enough = max(_MIN_SCRIPT_LETTERS, _MIN_SCRIPT_SHARE * sum(map(str.isalpha, sample)))
    for script, languages in _LANGUAGES_BY_SCRIPT.items():
        if len(re.findall(f"[{script}]", sample)) >= enough:
            return next((language for language in expected if language in languages), languages[0])
    return None


def _by_common_words(sample: str, expected: tuple[str, ...]) -> str | None:
    languages_by_word = _languages_by_word()
    found = languages_by_word.keys() & set(re.findall(r"\w+", sample))
    counts = Counter(language for word in found for language in languages_by_word[word])
    scores = [(count + _EXPECTED_LANGUAGE_BONUS * (name in expected), name) for name, count in counts.items()]
    _, best = max(scores, default=(0, ""))
    enough = _MIN_COMMON_WORDS if expected[0] in _COMMON_WORDS else _MIN_COMMON_WORDS_IF_UNLISTED
    return best if counts[best] >= enough else None


@cache
def _languages_by_word() -> dict[str, list[str]]:
    languages: dict[str, list[str]] = {}
    for language, words in _COMMON_WORDS.items():
        for word in words.split():
            languages.setdefault(word, []).append(language)
    return languages
