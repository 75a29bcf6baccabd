"""The kinds of check. None of them prefers Markdown to plain text, or one way to write a number to another."""

import html
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Protocol

LATIN = "A-Za-zÀ-ÖØ-öø-ɏ"
ALIKE = str.maketrans("‘’“”‐‑–—−", "''\"\"-----", "\u00ad\u200b\ufeff\u2061")
TOKEN = re.compile(rf"\d+(?:[.,]\d+)*|[{LATIN}]+|\S")
WORD = re.compile(rf"[\d{LATIN}]")
LINK = re.compile(r"\[([^\[\]]*)\]\((?:https?:|mailto:|#)[^)\s]*\)")
TAG = re.compile(r"</?(?:su[bp]|[biu]|em|strong|span|mark)>")
NUMBER = re.compile(
    r"(?<![\w.:/-])(?P<open>\()?(?P<minus>-?[$€£¥]?-?)"
    r"(?P<digits>(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.(?P<decimals>\d+))?)"
    r"(?:[eE](?P<power>[-+]?\d+))?(?P<percent> ?%)?(?![\w:/]|[.-]\d)(?P<close>\))?"
)
Span = tuple[int, int]


def plain(text: str, filler: str = "") -> str:
    """Removes markup and hyphenation. With a space as the filler, the words stay in their columns."""
    text = re.sub(r"<br ?/?>|\\n", " ", text).replace("\u00ad\n", "-\n")
    text = LINK.sub(lambda link: link[1] + filler * (len(link[0]) - len(link[1])), text)
    text = TAG.sub(lambda tag: filler * len(tag[0]), text)
    text = unicodedata.normalize("NFKC", html.unescape(text)).translate(ALIKE)
    text = re.sub(r"[\\*_`~^]", filler, text)
    text = re.sub(r"(?m)^(?:#+|>) ", filler * 2, text)
    return re.sub(rf"(?<=[{LATIN}])-(?: *\n\s*| ?)(?=[{LATIN}])", filler, text)


@cache
def pattern(text: str, whole_words: bool = True) -> re.Pattern[str]:
    """Matches the text with any spacing that neither splits a word or number nor joins two of them."""
    text = plain(text).replace("|", " ").strip()
    parts: list[str] = []
    for token in TOKEN.finditer(text):
        before = text[: token.start()]
        if parts:
            needed = before[-1].isspace() and WORD.match(before.rstrip()[-1]) and WORD.match(token[0])
            parts.append(r"[\s|]+" if needed else r"[\s|]*")
        parts.append(re.escape(token[0]))
    if whole_words and WORD.match(text[:1]):
        parts.insert(0, rf"(?<![\d{LATIN}])" + (r"(?<!\d[.,])(?<!-)" if text[0].isdigit() else ""))
    if whole_words and WORD.match(text[-1:]):
        parts.append(rf"(?![\d{LATIN}])(?![.,]\d)" if text[-1].isdigit() else rf"(?![{LATIN}])")
    return re.compile("".join(parts))


class Output:
    """What a reader printed, in the forms that the checks search."""

    def __init__(self, text: str) -> None:
        self.raw = [line for line in text.splitlines() if not re.fullmatch(r"[\s|:-]*", line)]
        self.lines = [plain(line.replace("\\|", " ")) for line in self.raw]
        self.flow = plain("\n".join(self.raw))

    def is_table(self, index: int) -> bool:
        line = self.raw[index].strip()
        return line.startswith("|") and line.endswith("|")

    def nearest(self, text: str) -> list[int]:
        """Lists the lines that share the most words with the text, best first."""
        words = {word for word in TOKEN.findall(plain(text)) if word[0].isalnum()}
        shared = [sum(map(len, words.intersection(TOKEN.findall(line)))) for line in self.lines]
        return sorted((index for index, count in enumerate(shared) if count), key=lambda index: -shared[index])[:2]


class Value(Protocol):
    def find(self, line: str, start: int) -> int | None:
        """Returns the position at which the first occurrence from `start` ends."""


class Check(Protocol):
    def failures(self, output: Output) -> Iterator[str]:
        """Describes each thing that the output has wrong."""


@dataclass(frozen=True)
class Text:
    text: str

    def __str__(self) -> str:
        return repr(self.text)

    def find(self, line: str, start: int) -> int | None:
        found = pattern(self.text).search(line, start)
        return found.end() if found else None


@dataclass(frozen=True)
class Spelled:
    """A value with several accepted spellings, such as a date."""

    name: str
    expression: str

    def __str__(self) -> str:
        return self.name

    def find(self, line: str, start: int) -> int | None:
        found = re.compile(rf"(?<![\d{LATIN}])(?:{self.expression})(?!\d)", re.IGNORECASE).search(line, start)
        return found.end() if found else None


@dataclass(frozen=True)
class Number:
    value: float
    code: str = "General"

    def __str__(self) -> str:
        return f"{self.value:.15g}"

    def is_shown_by(self, token: re.Match[str]) -> bool:
        decimals = len(token["decimals"] or "")
        scale = 10.0 ** min(int(token["power"] or 0), 300) / (100 if token["percent"] else 1)
        shown = float(token["digits"].replace(",", "")) * scale
        if "-" in token["minus"] or (token["open"] and token["close"] and self.value < 0):
            shown = -shown
        error = abs(shown - self.value)
        if error <= abs(self.value) * 1e-12:
            return True
        if error > 0.5001 * scale / 10**decimals:
            return False
        # A rounded number has six significant digits, or all the decimals that the cell displays.
        if len(re.sub(r"\D", "", token["digits"]).lstrip("0")) >= 6:
            return True
        displayed = re.search(r"(?:[#,]*0+|(?=\.0))(?:\.(0+))?", self.code)
        same_unit = ("%" in self.code) == bool(token["percent"])
        return displayed is not None and same_unit and decimals >= len(displayed[1] or "")

    def find(self, line: str, start: int) -> int | None:
        return next((token.end() for token in NUMBER.finditer(line, start) if self.is_shown_by(token)), None)


def clock(hours: int, minutes: int) -> str:
    return rf"0?{hours}(?::|h ?)0?{minutes}"


def moment(value: datetime, code: str) -> Spelled:
    """Accepts a date in the usual orders. It may lack the parts that its format code hides."""
    code = re.sub(r'"[^"]*"|\[[^]]*\]', "", code.lower())
    value += timedelta(milliseconds=1)
    year, day = f"(?:{value.year // 100})?{value.year % 100:02}", f"0?{value.day}"
    month = f"(?:0?{value.month}|{value:%b}[a-z]*)"
    orders = [[year, month, day], [month, day, year], [day, month, year]]
    if "d" not in code:
        orders += [[month, year], [year, month]]
    if "y" not in code:
        orders += [[month, day], [day, month]]
    expression = "|".join(r"[-/., 年月]{1,2}".join(order) for order in orders)
    if "g" in code:
        expression += rf"|\w*年{month}月{day}"
    if "h" in code and (value.hour or value.minute):
        time = f"{clock(value.hour, value.minute)}|{clock(value.hour % 12 or 12, value.minute)}"
        expression = f"(?:{expression})[ T,]+(?:{time})" if "d" in code else f"(?:[-\\d]+T)?(?:{time})"
    return Spelled(f"{value:%Y-%m-%d %H:%M}".removesuffix(" 00:00"), expression)


def duration(value: timedelta) -> Spelled:
    hours, minutes = divmod(round(value.total_seconds()) // 60, 60)
    in_days = rf"{hours // 24} ?d(?:ays?)?,? ?{clock(hours % 24, minutes)}"
    return Spelled(f"{hours}:{minutes:02}", rf"(?:PT|[-\d]+T)?{clock(hours, minutes)}|{in_days}")


def holds(line: str, values: Sequence[Value]) -> bool:
    position: int | None = 0
    for value in values:
        if position is not None:
            position = value.find(line, position)
    return position is not None


def listed(values: Sequence[object]) -> str:
    return " | ".join(map(str, values))


@dataclass
class Phrase:
    text: str
    times: int = 1

    def failures(self, output: Output) -> Iterator[str]:
        count = len(pattern(self.text, whole_words=False).findall(output.flow))
        if count < self.times:
            yield f"phrase: {self.text}" + (f" ({count} of {self.times} times)" if self.times > 1 else "")


@dataclass
class Notation:
    """A regular expression for markup that carries meaning, so it is matched before markup is removed."""

    meaning: str
    expression: str

    def failures(self, output: Output) -> Iterator[str]:
        if not re.search(self.expression, "\n".join(output.raw)):
            yield f"notation: {self.meaning}"


def row_pattern(cells: Sequence[str]) -> re.Pattern[str]:
    """Allows no word or number between two cells, except where the label has an ellipsis."""
    parts = [".*?" if cell == "…" else f"({pattern(cell).pattern})" for cell in cells]
    return re.compile(r"\W*?".join(parts).replace(r"\W*?.*?\W*?", ".*?"))


@dataclass
class LabelledRows:
    """The labelled rows of one file. A line that holds two of them has run rows together, and counts for neither."""

    rows: list[list[str]]

    def failures(self, output: Output) -> Iterator[str]:
        patterns = [row_pattern(row) for row in self.rows]
        places = [{index for index, line in enumerate(output.lines) if row.search(line)} for row in patterns]
        for row, own in zip(self.rows, places, strict=True):
            if not own.difference(*(other for other in places if other is not own)):
                yield f"{'row run into another' if own else 'row'}: {listed(row)}"


def width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def distance(first: Span, second: Span) -> int:
    """Measures the gap between two spans, which is negative if they overlap."""
    return max(first[0], second[0]) - min(first[1], second[1])


def columns(output: Output, index: int, span: Span) -> list[Span]:
    """Gives the place of a span in the printed line, both in characters and in terminal cells."""
    line = output.lines[index]
    removed = 0
    # The markup that was removed before the span took up room in the printed line.
    printed = plain(output.raw[index], " ")
    word = line[span[0] : span[1]].split()[0]
    starts = [found.start() for found in re.finditer(re.escape(word), printed) if found.start() >= span[0]]
    if starts and len(printed) != len(line):
        removed = min(starts[0] - span[0], len(printed) - len(line))
    start, end = span
    return [(start + removed, end + removed), (width(line[:start]) + removed, width(line[:end]) + removed)]


@dataclass
class Column:
    """The last of the cells stands under the header. The rival is a header next to it."""

    cells: list[str]
    header: str
    rival: str

    def failures(self, output: Output) -> Iterator[str]:
        row = row_pattern(self.cells)
        for index, line in enumerate(output.lines):
            if found := row.search(line):
                for above in reversed(range(index)):
                    if header := pattern(self.header).search(output.lines[above]):
                        test = self.in_table if output.is_table(index) else self.in_layout
                        if test(output, index, found.span(row.groups), above, header.span()):
                            return
                        break
        yield f"column: {listed(self.cells)} under {self.header}"

    def in_table(self, output: Output, index: int, value: Span, above: int, header: Span) -> bool:
        headers, line = output.lines[above].split("|"), output.lines[index]
        first, last = (output.lines[above].count("|", 0, end) for end in header)
        if len(headers) != line.count("|") + 1 or pattern(self.rival).search(headers[first]):
            return False
        while last + 1 < len(headers) and headers[last + 1].strip() in ("", headers[first].strip()):
            last += 1
        return first <= line.count("|", 0, value[1]) <= last

    def in_layout(self, output: Output, index: int, value: Span, above: int, header: Span) -> bool:
        if output.is_table(above) or not re.search(r"\s\s", output.lines[index] + output.lines[above]):
            return False
        words = [word.span() for word in re.finditer(r"\S+", output.lines[above])]
        others = [columns(output, above, word) for word in words if distance(word, header) >= 0]
        for unit, place in enumerate(columns(output, index, value)):
            gap = distance(place, columns(output, above, header)[unit])
            if gap < 0 or all(gap < distance(place, other[unit]) for other in others):
                return True
        return False


@dataclass
class Wrapped:
    """Two lines of one cell. The second follows the first in the text, or stands just below it."""

    first: str
    second: str

    def failures(self, output: Output) -> Iterator[str]:
        if not pattern(f"{self.first} {self.second}").search(output.flow) and not any(self.alignments(output)):
            yield f"wrapped: {self.first} / {self.second}"

    def alignments(self, output: Output) -> Iterator[bool]:
        for index, line in enumerate(output.lines):
            for upper in pattern(self.first).finditer(line):
                for below, next_line in enumerate(output.lines[index + 1 : index + 3], index + 1):
                    for lower in pattern(self.second).finditer(next_line):
                        if output.is_table(index) and output.is_table(below):
                            yield line.count("|", 0, upper.start()) == next_line.count("|", 0, lower.start())
                        else:
                            places = columns(output, index, upper.span()), columns(output, below, lower.span())
                            yield min(map(distance, *places)) < 0


@dataclass
class Grid:
    """The rows of a sheet or a table. Each has a line of its own, below the line of the row before."""

    name: str
    rows: list[list[Value]]

    def failures(self, output: Output) -> Iterator[str]:
        start = missed = 0
        for row in self.rows:
            found = next((index for index in range(start, len(output.lines)) if holds(output.lines[index], row)), None)
            if found is not None:
                start = found + 1
                continue
            # Naming the cells that appear nowhere tells a wrong value from a broken row.
            absent = [value for value in row if value.find(output.flow, 0) is None]
            yield f"row of {self.name}: {listed(row)}" + (f" (absent: {listed(absent)})" if absent else "")
            missed += 1
            if missed == 3:
                return


@dataclass
class NoFalseZeros:
    """A workbook has formulas with no saved value, so the output may hold only the zeros that it really has."""

    zeros: int

    def failures(self, output: Output) -> Iterator[str]:
        cells = (cell.strip() for line in output.lines for cell in re.split(r"[|\t]|  ", line))
        if sum(bool(re.fullmatch(r"\$?0(\.0+)?%?", cell)) for cell in cells) > self.zeros:
            yield "a formula with no saved value is shown as 0"


@dataclass
class Series:
    """A chart's series, with either a line for each point, or a line of categories and a line of values."""

    name: str
    points: list[tuple[Value, Value]]

    def failures(self, output: Output) -> Iterator[str]:
        def appears(values: Sequence[Value]) -> bool:
            return any(holds(line, values) for line in output.lines)

        lost = next((point for point in self.points if not appears(point)), None)
        if lost and not all(appears(axis) for axis in zip(*self.points, strict=True)):
            yield f"point of {self.name}: {listed(lost)}"
