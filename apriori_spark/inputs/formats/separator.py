"""Which separator a text file uses.

`csv.Sniffer` looks for a character that every line holds equally often, so it gives up on baskets.
"""

import re
from collections import Counter

from apriori_spark.errors import InputError
from apriori_spark.inputs.formats.cells import SPACE
from apriori_spark.inputs.table import SAMPLE_ROWS, shown
from apriori_spark.inputs.vocabulary import LIST

NONE = "\x1f"  # lines are not cut at all
NAMES = {
    "\t": "tab",
    ";": "semicolon",
    "|": "pipe",
    ",": "comma",
    SPACE: "space",
}  # the likelier in a tie first
MARKS = tuple(mark for mark in NAMES if mark != SPACE)
_SPELLINGS = {name: mark for mark, name in NAMES.items()} | {"\\t": "\t", "whitespace": SPACE}
_STATED = re.compile(r'\A\s*"?sep=([^"\n])"?[,;\t]*$', re.IGNORECASE | re.MULTILINE)
_QUOTED = re.compile(r'(?<![^,;|\s])"(?:[^"]|"")*+"')
_COMMON = 0.2


def given_separator(text: object) -> str:
    if not isinstance(text, str) or not text or re.search(r'["\r\n]', text):
        raise InputError(f"--separator can't be {text!r}. Give a character such as ';', or tab or space.")
    return _SPELLINGS.get(text.lower(), text)


def stated_separator(text: str) -> str | None:
    """The separator in a first line such as Excel's `sep=;`."""
    return match[1] if (match := _STATED.match(text)) else None


def find_separator(text: str, path: str) -> str:
    if stated := stated_separator(text):
        return stated
    lines = [line for line in map(str.strip, _QUOTED.sub("_", text).split("\n")) if line and line[:2] != "# "]
    sample = lines[:SAMPLE_ROWS]
    if sum(bool(LIST.fullmatch(line.rstrip(","))) for line in sample) > max(len(sample) / 2, len(sample) - 2):
        return NONE
    mark = common_mark(sample) or common_mark(lines)
    if mark == "\t" and re.fullmatch(r"[\d\s]*", text) and len({line.count("\t") for line in sample}) > 1:
        return SPACE
    if mark:
        return mark
    body = "\n".join(lines)
    rare = max(MARKS, key=body.count)
    if rare not in body:
        # Lines that are each quoted whole, where they need to be, are a CSV file of one column.
        quoted = [line.strip() for line in text.split("\n") if '"' in line]
        return "," if quoted and all(map(_QUOTED.fullmatch, quoted)) else SPACE
    if " " not in body or _parts_recur(lines, rare):
        return rare
    if rare == "\t":
        return SPACE
    raise InputError(
        f"Few lines of {shown(path)} hold a {NAMES[rare]}, such as\n"
        f"  {shown(next(line for line in lines if rare in line))}\n"
        f"Give --separator {NAMES[rare]} if names hold spaces, or --separator space if spaces part the items."
    )


def common_mark(lines: list[str]) -> str | None:
    """The mark that most lines hold, if a good share do. In a tie, one that they hold equally often."""

    def merit(mark: str) -> tuple[int, bool]:
        counts = [line.count(mark) for line in lines]
        return len(counts) - counts.count(0), len(set(counts)) == 1

    best = max(MARKS, key=merit)
    return best if lines and merit(best)[0] >= _COMMON * len(lines) else None


def _parts_recur(lines: list[str], mark: str) -> bool:
    """Whether cutting at the mark gives items that other lines hold too."""
    rows = [{part.strip() for part in line.split(mark)} - {""} for line in set(lines)]
    counts = Counter(part for row in rows for part in row)
    parts = [part for row in rows if len(row) > 1 for part in row]
    return 2 * sum(counts[part] > 1 for part in parts) >= len(parts)
