"""Checks for a spreadsheet, from the cells on which a Python library and LibreOffice agree."""

import io
import math
import re
import subprocess
import warnings
import zipfile
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from pathlib import Path
from xml.etree import ElementTree

import openpyxl
import pyxlsb
import xlrd
from openpyxl.utils.datetime import to_excel

from checks import Check, Grid, NoFalseZeros, Number, Spelled, Text, Value, duration, moment, plain

# A workbook maps the name of each sheet to its cells, by row and column from 1.
Book = dict[str, dict[tuple[int, int], object]]
ROWS_SAMPLED = 60
BLANKS = re.compile(r"(?:_x000[9AD]_|\s)+")
OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"


def visible_cells(workbook: openpyxl.Workbook) -> Book:
    book: Book = {}
    for sheet in workbook.worksheets:
        if sheet.sheet_state == "visible":
            spans = [span for span in sheet.column_dimensions.values() if span.hidden]
            hidden = {column for span in spans for column in range(span.min, span.max + 1)}
            # Walking the stored cells avoids visiting every empty cell of a sparse sheet.
            book[sheet.title] = {
                (row, column): cell.value
                for (row, column), cell in sheet._cells.items()
                if cell.value is not None and column not in hidden and not sheet.row_dimensions[row].hidden
            }
    return book


def read_xlsx(path: Path, values: bool = True) -> Book:
    book: Book = {}
    # The read-only mode skips pivot tables and drawings, on some of which openpyxl fails.
    with warnings.catch_warnings(action="ignore"):
        for sheet in openpyxl.load_workbook(path, read_only=True, data_only=values).worksheets:
            sheet.reset_dimensions()
            cells = (cell for row in sheet.iter_rows() for cell in row if cell.value is not None)
            book[sheet.title] = {(cell.row, cell.column): cell.value for cell in cells}
    with zipfile.ZipFile(path) as archive:
        # A picture in a cell is saved as this error, which a reader need not show.
        if any("richData" in name for name in archive.namelist()):
            return {name: {at: v for at, v in cells.items() if v != "#VALUE!"} for name, cells in book.items()}
    return book


def read_xls(path: Path) -> Book:
    def value(cell: xlrd.sheet.Cell) -> object:
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        return xlrd.error_text_from_code[cell.value] if cell.ctype == xlrd.XL_CELL_ERROR else cell.value

    return {
        sheet.name: {
            (row + 1, column + 1): value(cell)
            for row in range(sheet.nrows)
            for column, cell in enumerate(sheet.row(row))
        }
        for sheet in xlrd.open_workbook(path, logfile=io.StringIO()).sheets()
        if sheet.visibility == 0
    }


def read_xlsb(path: Path) -> Book:
    with pyxlsb.open_workbook(str(path)) as workbook:
        return {
            name: {(cell.r + 1, cell.c + 1): cell.v for row in workbook.get_sheet(name).rows(True) for cell in row}
            for name in workbook.sheets
        }


def ods_value(cell: ElementTree.Element) -> object:
    if number := cell.get(f"{OFFICE}value"):
        return float(number)
    if day := cell.get(f"{OFFICE}date-value"):
        return datetime.fromisoformat(day)
    if truth := cell.get(f"{OFFICE}boolean-value"):
        return truth == "true"
    if span := re.fullmatch(r"PT(\d+)H(\d+)M([\d.]+)S", cell.get(f"{OFFICE}time-value", "")):
        return timedelta(hours=int(span[1]), minutes=int(span[2]), seconds=float(span[3]))
    return " ".join("".join(paragraph.itertext()) for paragraph in cell.findall(f"{TEXT}p"))


def read_ods(path: Path) -> Book:
    book: Book = {}
    with zipfile.ZipFile(path) as archive:
        content = ElementTree.fromstring(archive.read("content.xml"))
    for table in content.iter(f"{TABLE}table"):
        cells = book[table.get(f"{TABLE}name", "")] = {}
        top = 1
        for row in table.iter(f"{TABLE}table-row"):
            left, height = 1, int(row.get(f"{TABLE}number-rows-repeated", 1))
            for cell in row:
                breadth, value = int(cell.get(f"{TABLE}number-columns-repeated", 1)), ods_value(cell)
                if value != "" and cell.tag == f"{TABLE}table-cell":
                    cells |= {(top + down, left + across): value for down in range(height) for across in range(breadth)}
                left += breadth
            top += height
    return book


LIBRARIES: dict[str, Callable[[Path], Book]] = {
    ".xlsx": read_xlsx,
    ".xlsm": read_xlsx,
    ".xls": read_xls,
    ".xlsb": read_xlsb,
    ".ods": read_ods,
}


def converted(path: Path, cache: Path) -> Path:
    return cache / path.suffix[1:] / f"{path.stem}.xlsx"


def convert(paths: list[Path], cache: Path) -> None:
    """Has LibreOffice save each workbook as xlsx, once."""
    for suffix in LIBRARIES:
        batch = [path for path in paths if path.suffix == suffix and not converted(path, cache).exists()]
        if batch:
            profile = f"-env:UserInstallation={(cache / 'profile').resolve().as_uri()}"
            command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", str(cache / suffix[1:])]
            subprocess.run([*command, *map(str, batch)], capture_output=True, check=True)
        for path in batch:
            # An empty file records that LibreOffice could not open the workbook.
            converted(path, cache).touch()


def agree(first: object, second: object) -> bool:
    if isinstance(first, str) and isinstance(second, str):
        return BLANKS.sub("", first) == BLANKS.sub("", second)
    first, second = (
        to_excel(value) if isinstance(value, date | time | timedelta) else value for value in (first, second)
    )
    if isinstance(first, int | float) and isinstance(second, int | float):
        return math.isclose(first, second, rel_tol=1e-9, abs_tol=1e-12)
    return False


def expected(value: object, code: str) -> Value | None:
    if isinstance(value, bool):
        return Spelled(str(value).upper(), "true|vrai" if value else "false|faux")
    if isinstance(value, int | float):
        return Number(value, code)
    if isinstance(value, datetime):
        return moment(value, code)
    if isinstance(value, date):
        return moment(datetime.combine(value, time()), code)
    if isinstance(value, time):
        return duration(timedelta(hours=value.hour, minutes=value.minute, seconds=value.second))
    if isinstance(value, timedelta):
        return duration(value)
    text = BLANKS.sub(" ", str(value)).strip()
    # The start of a long text stands for the whole, and a text of markup characters alone cannot be checked.
    text = text if len(text) < 200 else text[:200].rpartition(" ")[0]
    return Text(text) if plain(text).strip(" |-:") else None


def unsaved_formulas(path: Path, saved: Book) -> bool:
    formulas = read_xlsx(path, values=False)
    return any(place not in saved[name] for name, cells in formulas.items() for place in cells)


def checks(path: Path, cache: Path) -> list[Check]:
    try:
        library = LIBRARIES[path.suffix](path)
    except Exception:  # noqa: BLE001 - Each library fails in its own ways on the odd files of the corpus.
        library = {}
    copy = converted(path, cache)
    workbook = openpyxl.load_workbook(copy, data_only=True) if copy.stat().st_size else None
    office = visible_cells(workbook) if workbook else {}
    # One oracle decides alone only if the other finds no cell in the whole file.
    first = library if any(library.values()) else office
    second = office if any(office.values()) else library
    if not any(office.values()) and path.suffix in (".xls", ".xlsb"):
        # These two libraries give a date as a number, so only their texts can be trusted alone.
        second = {name: {at: v for at, v in cells.items() if isinstance(v, str)} for name, cells in library.items()}

    found: list[Check] = []
    for name, cells in second.items():
        rows: dict[int, list[Value]] = {}
        for place, value in sorted(cells.items()):
            other = first.get(name, {}).get(place)
            # The libraries for xls and xlsb count days from 1904 in a workbook that says so.
            if isinstance(value, datetime) and isinstance(other, float) and agree(other + 1462, value):
                other = value
            if agree(other, value):
                code = workbook[name].cell(*place).number_format if workbook and name in office else "General"
                if cell := expected(other if isinstance(other, bool) else value, code):
                    rows.setdefault(place[0], []).append(cell)
        if ordered := list(rows.values()):
            step = math.ceil(len(ordered) / ROWS_SAMPLED)
            found.append(Grid(f"sheet {name}", ordered[:-1:step] + ordered[-1:]))

    if library and path.suffix in (".xlsx", ".xlsm") and unsaved_formulas(path, library):
        every = [((name, at), v) for book in (library, office) for name in book for at, v in book[name].items()]
        zeros = {at for at, value in every if value == "0" or isinstance(value, int | float) and abs(value) < 0.5}
        found.append(NoFalseZeros(len(zeros)))
    return found
