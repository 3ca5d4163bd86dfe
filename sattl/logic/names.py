"""Tells when two names are one, spelt in two ways, and when one looks like a slip of the keys for the other."""

import re
import unicodedata

_SEPARATOR = re.compile(r"(?<=\w)[\s_-]+(?=[^\W\d])|(?<=[^\W\d])[\s_-]+(?=\d)|\ufeff|\.$")  # not that in 1_2
_BETWEEN_WORDS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?i:(?<=\bis))")
_LONGEST = 200  # characters of a name that are compared
_LONG_WORD = 4  # letters. Shorter words, such as red and rod, are often meant to be so alike.


def spelling(name: str) -> str:
    """What `Orange Lava`, `orange_lava` and `OrangeLava` have in common."""
    return _SEPARATOR.sub("", unicodedata.normalize("NFKC", name).strip().casefold())


def words(name: str) -> list[str]:
    """`is` and `lava`, for `is_lava`, `isLava`, `ISLAVA` and the like."""
    return [word.casefold() for word in _BETWEEN_WORDS.split(name[:_LONGEST]) if word]


def slip_keys(name: str) -> set[str]:
    """Keys of which two names share one if they differ only by case, by separators, or by one slip in a long word.

    A slip is a letter added, lost, changed or swapped with the next. Digits and a word's first letter are taken to be
    meant, so `goal1` is no slip for `goal2`, nor `ball` for `wall`.
    """
    parts = words(name)
    keys = {"".join(parts)} - {""}
    for place, word in enumerate(parts):
        before = "".join(parts[:place])
        after = "".join(parts[place + 1 :])
        keys.update(before + pattern + after for pattern in _patterns(word))
    return keys


def _patterns(word: str) -> list[str]:
    """The word with a gap for one more letter, with one letter blanked out, or with two neighbours in either order."""
    patterns = []
    if len(word) + 1 >= _LONG_WORD:
        patterns += [f"{word[:index]}?{word[index:]}" for index in range(1, len(word) + 1)]
    if len(word) >= _LONG_WORD:
        letters = [index for index, letter in enumerate(word) if letter.isalpha()]
        patterns += [f"{word[:index]}?{word[index + 1 :]}" for index in letters if index]
        patterns += [f"{word[:index]}{sorted(word[index : index + 2])}{word[index + 2 :]}" for index in letters]
    return patterns
