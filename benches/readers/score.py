#!/usr/bin/env python3
"""The share of public test files that a document reader gets right.

CORPUS holds these checkouts: pdfplumber (jsvine/pdfplumber 147f2c4), markitdown (microsoft/markitdown a51f725),
calamine (tafia/calamine 263762c), mammoth (mwilliamson/python-mammoth 1cac245), pptx (scanny/python-pptx 278b47b1).
facts.yaml names the files that are scored. The script needs soffice, PyYAML, openpyxl, xlrd and pyxlsb.
Install poppler-data before you measure pdftotext, which otherwise loses Chinese text.

A file is right if its output passes every check. Otherwise the reader refused it (a non-zero exit), warned (on
stderr, or in a bracketed note near each fault), or was wrong in silence. A locked, empty or scanned file is right
only if the reader refuses or warns. A sound Office file with nothing to check is left out of the table.

- PDF: phrases, rows, columns and wrapped cells, model-labelled from one or two rendered pages of each file.
  Text in pictures and marks that are drawn, such as the crosses in check boxes, are not required.
- Spreadsheets: up to 61 rows of each visible sheet, each on a line and in order, with the cells on which a Python
  library and LibreOffice agree. A number may be as stored or as displayed. A date must be a date.
- Word and PowerPoint: the text, table rows, notes, comments, diagrams and chart points in the file's XML, and
  model-labelled checks of equations and struck-out text. Headers, footers and alt text are not required.

Pipe tables and text laid out with spaces pass alike. Extra text fails nothing, so noise is not measured.
"""

import argparse
import hashlib
import pickle
import re
import shlex
import subprocess
from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import yaml

import office
import sheets
from checks import Check, Column, LabelledRows, Notation, Output, Phrase, Wrapped

HERE = Path(__file__).parent
FAMILIES = {
    "PDF": [".pdf"],
    "spreadsheets": list(sheets.LIBRARIES),
    "Word": [".docx"],
    "PowerPoint": [".pptx", ".pptm"],
    "other": [".epub", ".msg"],
}
# Where a checkout has two files of one name, the one in this folder is meant.
FOLDERS = {"pptx": "features/steps/test_files", "markitdown": "packages/markitdown/tests/test_files"}
OUTCOMES = ["right", "warned", "silent", "refused"]
NOTE = re.compile(
    r"(?:\[|<!--|^\W*\()[^\]\n]*\b(?:warning|unreadable|scanned|OCR|no (?:text|saved value)|could not|cannot be read"
    r"|not (?:read|shown|saved|calculated)|may be (?:wrong|missing|misplaced))\b",
    re.IGNORECASE,
)
NOTE_REACH = 10
TIMEOUT = 120
Label = dict[str, str]


@dataclass
class Document:
    name: str
    path: Path
    checks: list[Check]
    unreadable: bool

    @property
    def family(self) -> str:
        return next(family for family, suffixes in FAMILIES.items() if self.path.suffix in suffixes)


def locate(corpus: Path, name: str) -> Path:
    project, base = name.split("/")
    for folder in corpus / project / FOLDERS.get(project, ""), corpus / project:
        if found := sorted(folder.rglob(base)):
            return found[0]
    raise SystemExit(f"{corpus / project} has no file named {base}.")


def labelled(labels: list[Label]) -> list[Check]:
    found: list[Check] = [LabelledRows(rows)] if (rows := [x["row"].split(" | ") for x in labels if "row" in x]) else []
    for label in labels:
        if "phrase" in label:
            found.append(Phrase(label["phrase"], int(label.get("times", 1))))
        elif "column" in label:
            found.append(Column(label["column"].split(" | "), label["under"], label["not"]))
        elif "wrapped" in label:
            found.append(Wrapped(*label["wrapped"].split(" / ")))
        elif "notation" in label:
            found.append(Notation(label["notation"], label["matches"]))
        elif not label.keys() & {"row", "unreadable"}:
            raise SystemExit(f"facts.yaml has a label of an unknown kind: {label}")
    return found


def automatic(path: Path, cache: Path) -> list[Check]:
    """Derives the checks of an Office file, and keeps them until the file or the code that derives them changes."""
    if path.suffix in FAMILIES["Word"] + FAMILIES["PowerPoint"]:
        return office.checks(path)
    if path.suffix not in FAMILIES["spreadsheets"]:
        return []
    sources = b"".join(source.read_bytes() for source in (path, HERE / "sheets.py", HERE / "checks.py"))
    kept = cache / f"{hashlib.sha256(sources).hexdigest()}.pickle"
    if not kept.exists():
        kept.write_bytes(pickle.dumps(sheets.checks(path, cache)))
    return list(pickle.loads(kept.read_bytes()))


def documents(corpus: Path, only: list[str], cache: Path) -> list[Document]:
    facts = yaml.load((HERE / "facts.yaml").read_text(encoding="utf-8"), yaml.BaseLoader)
    labels: dict[str, list[Label]] = {
        f"{project}/{base}": [] for project, bases in facts["unlabelled"].items() for base in bases
    } | facts["labelled"]
    chosen = [name for name in sorted(labels) if any(fnmatch(name, f"*{glob}") for glob in only)]
    found = [
        Document(name, locate(corpus, name), labelled(labels[name]), any("unreadable" in x for x in labels[name]))
        for name in chosen
    ]
    readable = [document for document in found if not document.unreadable]
    cache.mkdir(parents=True, exist_ok=True)
    sheets.convert([document.path for document in readable], cache)
    for document in readable:
        document.checks += automatic(document.path, cache)
    return found


def judge(document: Document, command: str) -> tuple[str, list[str]]:
    """Runs a reader on a file. Returns the outcome, and the lines that explain it."""
    arguments = [word.replace("{}", str(document.path)) for word in shlex.split(command)]
    try:
        ran = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT, check=False)
    except subprocess.TimeoutExpired:
        return "refused", [f"no answer in {TIMEOUT} seconds"]
    said = [f"stderr: {line}" for line in ran.stderr.decode(errors="replace").strip().splitlines()[-1:]]
    output = Output(ran.stdout.decode(errors="replace"))
    notes = [index for index, line in enumerate(output.raw) if NOTE.search(line)]
    if document.unreadable and (ran.returncode or said or notes):
        return "right", []
    if document.unreadable and not document.checks:
        return "silent", ["the file cannot be read"]
    if ran.returncode:
        return "refused", said
    failures = [failure for check in document.checks for failure in check.failures(output)]
    if not failures:
        return "right", []
    details, noted = list(said), True
    for failure in failures:
        nearest = output.nearest(failure.partition(": ")[2])
        # A text that is missing altogether has no place, so any note counts for it.
        noted &= any(abs(note - index) <= NOTE_REACH for note in notes for index in nearest or [note])
        details += [failure, *(f"    > {re.sub(' {3,}', '   ', output.raw[index])}" for index in nearest)]
    return "warned" if said or noted else "silent", details


def print_table(counts: dict[str, dict[str, Counter[str]]]) -> None:
    print("| Format | Reader | Files | Right | Wrong, warned | Wrong in silence | Refused |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for family in [*FAMILIES, "all"]:
        for reader, families in counts.items():
            count = sum(families.values(), Counter[str]()) if family == "all" else families[family]
            if total := count.total():
                right, *wrong = (count[outcome] for outcome in OUTCOMES)
                cells = [family, reader, total, f"{right} ({right / total:.0%})", *wrong]
                print(f"| {' | '.join(map(str, cells))} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="the folder that holds the five checkouts")
    parser.add_argument(
        "--reader",
        action="append",
        required=True,
        metavar="NAME[:SUFFIXES]=COMMAND",
        help="a command in which {} stands for the file, as in 'poppler:pdf=pdftotext -layout {} -'; "
        "suffixes, separated by commas, limit the files that it is given",
    )
    parser.add_argument("--only", action="append", metavar="GLOB", help="score the files whose project/name ends so")
    parser.add_argument("--verbose", action="store_true", help="print each failed check with the nearest lines")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/kongming-readers", help="for the oracles")
    given = parser.parse_args()

    found = documents(given.corpus.resolve(), given.only or [""], given.cache)
    blank = [document.name for document in found if not document.checks and not document.unreadable]
    counts: dict[str, dict[str, Counter[str]]] = {}
    for reader in given.reader:
        title, _, command = reader.partition("=")
        name, _, suffixes = title.partition(":")
        if "{}" not in command:
            parser.error(f"The command of {name} needs {{}} for the file.")
        counts[name] = {family: Counter() for family in FAMILIES}
        for document in found:
            if document.name in blank or (suffixes and document.path.suffix[1:] not in suffixes.split(",")):
                continue
            outcome, details = judge(document, command)
            counts[name][document.family][outcome] += 1
            if given.verbose and outcome != "right":
                print(f"{name}: {document.name}: {outcome}", *(f"  {line[:240]}" for line in details), sep="\n")
    print_table(counts)
    if blank:
        print(f"\nLeft out, with nothing to check: {', '.join(blank) if given.verbose else len(blank)}.")


if __name__ == "__main__":
    main()
