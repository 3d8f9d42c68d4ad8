"""What the recognizer says about each word."""

from docmill.extraction.ocr.ctc import Character
from docmill.extraction.ocr.recognizer import RecognizedLine
from tests.extraction.ocr.lines import crop_of


def test_a_word_carries_its_weakest_character_and_the_weakest_in_its_number():
    confidences = {"R": 0.5, ".": 0.8}
    crop = crop_of("RM3.20")
    characters = [
        Character(text, crop.left + 10 + 20 * index, confidences.get(text, 1), 0, 0.3 * (text == "0"), "0", 0, 1)
        for index, text in enumerate("RM3.20")
    ]
    [word] = RecognizedLine(crop, characters).words(0, 0)
    assert (word.text, word.weakest_character, word.weakest_in_number) == ("RM3.20", 0.5, 0.7)
    assert word.plain() == word[:6]
