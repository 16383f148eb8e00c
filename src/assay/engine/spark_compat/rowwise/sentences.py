"""Sentences and words, cut where Java's BreakIterator cuts them.

Each character is replaced by a letter for its class, and the rules are patterns over those letters.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache

# a small letter, A another letter, 9 a digit, ( and ) brackets, " either, * any other mark
# The second line is for marks that follow a period at the very end of a text.
_SENTENCE = re.compile(
    r'.*?(?:P|D *|![!.)"]* *P?|\.[.)"]* +(?=A)|\.[.)"]* {2,}(?=a)|\.[.)"]* *(?=[("*]+[aA])|$'
    r'|.(?=\.[.)"]*(?: +[("*]|[(*])[("*]*$)|\.(?=[.)"]*(?: +[("*]|[(*])[("*]*$))'
)
# - may stand inside a word, `,` inside a number, and ' or . in both. K, H and J are Japanese.
_WORD, _NUMBER = "(?:a+(?:[-'.]a+)*D?)", "(?:9+(?:[,'.]9+)*)"
_REST = f"(?:{_NUMBER}{_WORD})*(?:{_NUMBER}%?)?"
_TOKEN = re.compile(f"[$.]{_REST}|(?=[a9]){_WORD}?{_REST}|[Kd]+|[Hd]+|J+|.")
_WORD_CLASSES = {
    "J": "\u3005\u4e00-\u9fa5\uf900-\ufa2d", "K": "\u30a1-\u30fa\u30fd\u30fe",
    "H": "\u3041-\u3094\u309d\u309e", "d": "\u3099-\u309c\u30fb\u30fc", "D": "\u0964\u0965",
    "'": "\"'", ".": ".", ",": ",\u066b", "%": "%&\xa2\u066a\u2030\u2031", "$": "#", "-": "\u2027",
}  # fmt: skip
_SENTENCE_CLASSES = {
    "P": "\u2029", "D": "\u0964\u0965", "!": "!?\u3002\uff01\uff1f", ".": ".\uff0e", '"': "\"'",
    " ": "\t\r\f\n\u2028", ",": ",",
}  # fmt: skip
_IN_WORDS = {"L": "a", "Mc": "a", "N": "9", "Pd": "-", "Pc": "-", "Sc": "$"}
_IN_SENTENCES = {
    "Ll": "a",
    "L": "A",
    "N": "9",
    "Zs": " ",
    "Ps": "(",
    "Pi": "(",
    "Pe": ")",
    "Pf": ")",
}


def sentences(text: str) -> list[list[str]]:
    return [
        [word for word in _cut(sentence, _TOKEN, _word_class) if _starts_word(word[0])]
        for sentence in _cut(text, _SENTENCE, _sentence_class)
    ]


def _cut(text: str, piece: re.Pattern[str], class_of: Callable[[str], str]) -> Iterator[str]:
    """Accents and invisible marks stay with the character before them."""
    starts = [
        at
        for at, it in enumerate(text)
        if not at or unicodedata.category(it) not in ("Mn", "Me", "Cf")
    ]
    classes = "".join(class_of(text[at]) for at in starts)
    starts.append(len(text))
    return (text[starts[it.start()] : starts[it.end()]] for it in piece.finditer(classes) if it[0])


def _starts_word(character: str) -> bool:
    return character <= "\uffff" and (character.isalpha() or character.isdecimal())


@lru_cache(maxsize=4096)
def _word_class(character: str) -> str:
    return _class(character, _WORD_CLASSES, _IN_WORDS)


@lru_cache(maxsize=4096)
def _sentence_class(character: str) -> str:
    return _class(character, _SENTENCE_CLASSES, _IN_SENTENCES)


def _class(character: str, by_members: dict[str, str], by_category: dict[str, str]) -> str:
    category = unicodedata.category(character)
    named = (name for name, members in by_members.items() if re.match(f"[{members}]", character))
    return next(named, by_category.get(category) or by_category.get(category[0], "*"))
