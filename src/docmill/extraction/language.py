"""Tells a text's language from its script and its commonest words, the words of invoices among them."""

import re
from collections import Counter
from collections.abc import Iterable

_SAMPLE = 2000  # characters
_ENOUGH_WORDS, _ENOUGH_LETTERS = 3, 20

_COMMON = {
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
_LANGUAGES_OF: dict[str, list[str]] = {}
for _language, _words in _COMMON.items():
    for _word in _words.split():
        _LANGUAGES_OF.setdefault(_word, []).append(_language)

# The first language of each is meant, unless another was asked for. Kana go before the ideographs among them.
_SCRIPTS = {
    "\u3040-\u30ff": ("jpn",),
    "\uac00-\ud7a3": ("kor",),
    "\u4e00-\u9fff": ("chi_sim", "chi_tra", "jpn"),
    "\u0370-\u03ff": ("ell",),
    "\u05d0-\u05ea": ("heb", "yid"),
    "\u0620-\u06d3": ("ara", "fas", "urd"),
    "\u0900-\u097f": ("hin", "mar", "nep"),
    "\u0e00-\u0e7f": ("tha",),
}


def detect_language(pages: Iterable[str], expected: tuple[str, ...]) -> str:
    """The expected languages win ties, and the first of them stands in when the text is too short to tell."""
    sample = ""
    for page in pages:
        sample += " ".join(page[: 4 * _SAMPLE].split()) + " "
        if len(sample) >= _SAMPLE:
            break
    sample = sample[:_SAMPLE].lower()
    if re.search("[\u0370-\u1dff\u3040-\ud7a3]", sample):
        letters = sum(map(str.isalpha, sample))
        for script, languages in _SCRIPTS.items():
            if len(re.findall(f"[{script}]", sample)) >= max(_ENOUGH_LETTERS, letters / 4):
                return next((language for language in expected if language in languages), languages[0])
    found = _LANGUAGES_OF.keys() & set(re.findall(r"\w+", sample))
    votes = Counter(language for word in found for language in _LANGUAGES_OF[word])
    best = max(votes, key=lambda language: (votes[language] + 1.5 * (language in expected), language), default="")
    if votes[best] < _ENOUGH_WORDS or (expected[0] not in _COMMON and votes[best] < 3 * _ENOUGH_WORDS):
        return expected[0]
    return best
