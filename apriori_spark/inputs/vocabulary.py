"""What people call their columns, and how they write numbers, dates and flags."""

import re

MISSING = frozenset(("", "?", "-", "na", "n/a", "nan", "null", "none", "<na>", "#n/a", "\\n"))
PRESENT = frozenset(("1", "1.0", "true", "t", "yes", "y", "x", "wahr", "vrai", "verdadero", "ja", "oui"))
ABSENT = MISSING | {
    "0",
    "0.0",
    "0.00",
    "0,0",
    "0,00",
    "false",
    "f",
    "no",
    "n",
    "falsch",
    "faux",
    "falso",
    "nein",
    "non",
}
FLAGS = PRESENT | ABSENT

NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:[.,][0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
DATE = re.compile(r"(?:\d{1,4}[-/.](?:\d\d?|[A-Za-z]{3})[-/.]\d{1,4}|\d\d?:\d\d)(?:[ T:]\d.*| ?[AaPp][Mm])?")
CODE = re.compile(r"(?=\D*\d)[\w#/-]+(?:\.0)?|[A-Za-z]+ #?\d+")
LIST = re.compile(r"(?s)\[.*\]|\{.*\}|\(.*\)|(?:frozen)?set\(.*\)")
BASKET_ID = re.compile(
    r"(?i)(?:t|tid|tx|txn|trx|tr|trans|transaction|order|ord|inv|basket|receipt|id)[ _#-]?\d+"
)
NUMBERED = re.compile(r"(\D*?)[ _.#-]*(\d{1,6})")

_ID = "(?:id|ids|no|nr|num|number|key|code|ref|uuid)"
_BASKET = (
    "transaction|trans|txn|trx|tx|order|invoice|basket|receipt|bill|cart|ticket|session|visit|sale|purchase"
)
_OWNER = "customer|cust|user|member|client|shopper|household|account|visitor|patient|person|student|card"
_ITEM = "item|product|prod|article|artikel|produit|producto|produkt|sku|stock|movie|book|track|song|page|tag"
_ROLES = {
    # A row's own number or id.
    "index": rf"|unnamed0|index|indexlevel0|idx|level0|row{_ID}?|{_ID}|serial{_ID}?|s[lr]?no|record{_ID}",
    # The key of a basket.
    "basket": rf"tid|t{_ID}|(?:sales?|pos)?(?:{_BASKET}){_ID}?|{_ID}(?:{_BASKET})",
    # Keys that may or may not be part of a basket's.
    "owner": rf"(?:{_OWNER})(?:{_ID}|name)?|{_ID}(?:{_OWNER})|uid",
    "place": rf"(?:store|shop|branch|till|register|outlet)(?:{_ID}|name)?",
    "date": rf"(?:{_BASKET})?(?:date|day|time|datetime|timestamp)",
    "item": rf"(?:line)?(?:{_ITEM})(?:{_ID}|name|desc|description|title|purchased)?|{_ID}(?:{_ITEM})|description|upc|ean|barcode",
    "items": rf"(?:{_ITEM})(?:s|list|set|sets|ids|names)(?:bought|purchased|list)?|listof(?:{_ITEM})(?:s|ids)"
    r"|transactions|baskets|purchases|groceries|goods",
    "other": r"quantity|qty|count|(?:unit)?price|amount|total|name|category|first|second|third",
}  # fmt: skip
_ROLE = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _ROLES.items()))
ID_ROLES = ("index", "basket", "owner")


def role(name: str) -> str | None:
    """What a column of this name usually holds: a key of `_ROLES`."""
    match = _ROLE.fullmatch(squeezed(name))
    return match.lastgroup if match else None


def series(names: list[str]) -> tuple[str, list[int]]:
    """The stem and positions of names that count up, such as item1, item2, item3 or 0, 1, 2."""
    found: dict[str, list[tuple[int, int]]] = {}
    for position, name in enumerate(names):
        if match := NUMBERED.fullmatch(name):
            found.setdefault(match[1].lower(), []).append((int(match[2]), position))
    for stem, members in found.items():
        numbers = [number for number, _ in members]
        if (
            len(numbers) > 1
            and numbers[0] <= 1
            and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
        ):
            return stem, [position for _, position in members]
    return "", []


def is_slot(stem: str) -> bool:
    """Whether columns that are numbered after this word are places in a basket."""
    return not stem or role(stem) in ("item", "items")


def folded(name: object) -> str:
    """A name without the letter case and padding that differ between exports."""
    return " ".join(str(name).casefold().split())


def squeezed(name: object) -> str:
    """A name's letters and digits alone, in lower case."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def says_id(name: str) -> bool:
    """Whether a name leaves no doubt that it heads ids, as `order_id` does and `order` does not."""
    return re.search(rf"^$|{_ID}$|^{_ID}|^unnamed", squeezed(name)) is not None
