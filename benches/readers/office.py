"""Checks for a Word or PowerPoint file, from its XML. Namespaces are ignored, so strict files are read too."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

from checks import Check, Grid, Number, Phrase, Series, Text, Value, moment, plain

# A reader may print something of its own at these elements, so a phrase never runs across one.
BREAKS = {"br", "cr", "tab", "sym", "drawing", "pict", "hyperlink", "hlinkClick", "fld", "fldChar", "oMath", "del"}
BREAKS |= {"footnoteReference", "endnoteReference", "commentReference", "commentRangeStart", "commentRangeEnd"}
BREAKS |= {"lastRenderedPageBreak"}
UNREAD = {"Fallback", "del", "moveFrom", "oMath", "fld"}
FURNITURE = {"dt", "ftr", "hdr", "sldNum", "sldImg"}
FOLLOWED = {"officeDocument", "slide", "notesSlide", "chart", "diagramData", "footnotes", "endnotes", "comments"}


def parts(archive: zipfile.ZipFile, name: str, seen: set[str]) -> Iterator[Element]:
    """Walks the parts that this part refers to, except masters, layouts, headers and footers."""
    folder, base = posixpath.split(name)
    relations = posixpath.join(folder, "_rels", f"{base}.rels")
    if relations not in archive.namelist():
        return
    for relation in fromstring(archive.read(relations)):
        target = posixpath.normpath(posixpath.join(folder, relation.get("Target", ""))).lstrip("/")
        if posixpath.basename(relation.get("Type", "")) in FOLLOWED and target not in seen:
            seen.add(target)
            root = fromstring(archive.read(target))
            for element in root.iter():
                element.tag = element.tag.rpartition("}")[2]
                element.attrib = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
            yield root
            yield from parts(archive, target, seen)


def is_optional(element: Element) -> bool:
    if element.tag == "sp":
        return any(placeholder.get("type") in FURNITURE for placeholder in element.iterfind("nvSpPr/nvPr/ph"))
    if element.tag == "r":
        return any(element.find(f"rPr/{mark}") is not None for mark in ("strike", "dstrike", "vanish"))
    return element.tag in UNREAD


def text_of(element: Element) -> str:
    """Joins the text under an element, with a newline wherever a phrase must end."""
    if is_optional(element):
        return "\n"
    if element.tag == "t":
        return element.text or ""
    text = "".join(map(text_of, element))
    ends = element.tag == "p" or element.tag in BREAKS or element.find("rPr/hlinkClick") is not None
    return f"\n{text}\n" if ends else text


def phrases(element: Element) -> list[str]:
    return [line.strip() for line in text_of(element).split("\n") if re.search(r"\w", plain(line))]


def table(element: Element) -> Grid:
    rows: list[list[Value]] = []
    for row in element.iterfind("tr"):
        cells = [cell for cell in row.iterfind("tc") if not (cell.get("hMerge") or cell.get("vMerge"))]
        rows.append([Text(phrase) for cell in cells for phrase in phrases(cell)])
    return Grid("a table", [row for row in rows if row])


def points(data: Element | None, from_1904: bool) -> dict[str, Value]:
    """Reads the values that a chart saved for one axis of a series. Of nested categories it takes the innermost."""
    if data is None:
        return {}
    code = data.findtext(".//formatCode") or "General"
    numeric = data.find("numRef") is not None or data.find("numLit") is not None
    values: dict[str, Value] = {}
    for point in next(data.iter("lvl"), data).iter("pt"):
        index, text = point.get("idx", ""), point.findtext("v") or ""
        if numeric and re.search("[dy]", re.sub(r'"[^"]*"|\[[^]]*\]', "", code)):
            epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
            values[index] = moment(epoch + timedelta(days=float(text)), code)
        elif text.strip():
            values[index] = Number(float(text), code) if numeric else Text(text)
    return values


def chart(root: Element) -> Iterator[Check]:
    from_1904 = any(flag.get("val", "1") in ("1", "true") for flag in root.iterfind("date1904"))
    for title in root.iter("title"):
        yield from map(Phrase, phrases(title))
    for series in root.iter("ser"):
        name = series.findtext("tx//v") or ""
        if name.strip():
            yield Phrase(name)
        for across, up in ("cat", "val"), ("xVal", "yVal"), ("xVal", "bubbleSize"):
            keys, values = points(series.find(across), from_1904), points(series.find(up), from_1904)
            if pairs := [(keys.get(index, Text("")), value) for index, value in values.items()]:
                yield Series(f"{name or 'a series'} ({up})", pairs)


def checks(path: Path) -> list[Check]:
    found: list[Check] = []
    with zipfile.ZipFile(path) as archive:
        for root in parts(archive, "", set()):
            if root.tag == "chartSpace":
                found += chart(root)
            elif root.get("show") != "0":
                for cell in root.iter("tc"):
                    # A cell that a merged neighbour covers is not displayed.
                    if cell.get("hMerge") or cell.get("vMerge"):
                        cell[:] = []
                found += map(Phrase, phrases(root))
                found += [grid for grid in map(table, root.iter("tbl")) if grid.rows]
    return list({repr(check): check for check in found}.values())
