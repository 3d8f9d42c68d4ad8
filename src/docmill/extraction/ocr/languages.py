"""The languages that RapidOCR's own model reads, by their Tesseract codes."""

# Each language's letters beyond a to z.
ALPHABETS = {
    "afr": "áéèêëîïôöûü",
    "aze": "çəğıİöşü",
    "bos": "čćđšž",
    "cat": "àçéèíïóòúü",
    "ces": "áčďéěíňóřšťúůýž",
    "cym": "âêîôûŵŷï",
    "dan": "æøåé",
    "deu": "äöüß",
    "eng": "",
    "est": "äöõüšž",
    "eus": "ñü",
    "fin": "äöå",
    "fra": "àâçéèêëîïôœùûü",
    "gle": "áéíóú",
    "glg": "áéíñóúü",
    "hrv": "čćđšž",
    "hun": "áéíóöőúüű",
    "ind": "",
    "isl": "áðéíóúýþæö",
    "ita": "àèéìòù",
    "lat": "",
    "lav": "āčēģīķļņšūž",
    "lit": "ąčęėįšųūž",
    "ltz": "äëéöü",
    "mlt": "àċġħż",
    "msa": "",
    "nld": "éèëïöü",
    "nor": "æøåé",
    "pol": "ąćęłńóśźż",
    "por": "áàâãçéêíóôõú",
    "ron": "ăâîșț",
    "slk": "áäčďéíĺľňóôŕšťúýž",
    "slv": "čšž",
    "spa": "áéíñóúü",
    "sqi": "çë",
    "srp_latn": "čćđšž",
    "swa": "",
    "swe": "åäöé",
    "tur": "çğıİöşü",
}
IDEOGRAPHIC = frozenset({"chi_sim", "chi_tra", "jpn"})
# The recognizer can misread these letters even in a clean image.
MISREAD = {"aze": "İ", "lit": "Į", "ron": "Î", "slk": "ĺľŕ"}
KNOWN = IDEOGRAPHIC.union(ALPHABETS)
