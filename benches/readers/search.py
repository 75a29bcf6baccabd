#!/usr/bin/env python3
"""How often `kongming docs search` puts the answer to a question in its first hit, and in its first three.

The corpus is a folder with the public test files of jsvine/pdfplumber, microsoft/markitdown, tafia/calamine,
mwilliamson/python-mammoth and scanny/python-pptx. Its PDF, Office, OpenDocument, EPUB and Outlook files go into one
index in a scratch home, so every question competes with every file. The search is by full text alone, unless
you name an embedding server.

The questions are model-labelled. They were written from the files as other programs read them, not from kongming's
output. About half ask for a table row, and some spell a figure differently from the file or repeat the words of a
running page header. The ranking was tuned on questions.tsv, and not on held-out.tsv.

Each line of the questions file has three fields separated by tabs: the base names of the files that answer the
question, the answer, and the question. The first two may list alternatives, separated by a vertical bar.

A hit counts if it comes from one of those files and its text contains one of those answers, ignoring whitespace,
Markdown punctuation, letter case and compatibility forms such as ligatures. An answer may therefore run across the
cells of a row. A question about a file that kongming cannot read is a miss.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
import unicodedata
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
SUFFIXES = {".pdf", ".docx", ".pptx", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".epub", ".msg"}
# Only the first three hits are scored. The others show how far away a missed answer was.
DEPTH = 50


@dataclass
class Hit:
    file: str
    place: str
    text: str


@dataclass
class Question:
    files: list[str]
    answers: list[str]
    text: str

    def is_answered_by(self, hit: Hit) -> bool:
        return hit.file in self.files and any(plain(answer) in plain(hit.text) for answer in self.answers)


def plain(text: str) -> str:
    return re.sub(r"<br\s*/?>|[\s|*_`#\\]", "", unicodedata.normalize("NFKC", text).casefold())


def read_questions(path: Path) -> list[Question]:
    rows = (line.split("\t") for line in path.read_text(encoding="utf-8").splitlines())
    return [Question(files.split("|"), answers.split("|"), text) for files, answers, text in rows]


def kongming(binary: str, home: Path, *arguments: str) -> str:
    env = {name: value for name, value in os.environ.items() if not name.startswith("KONGMING_")}
    env["KONGMING_HOME"] = str(home)
    ran = subprocess.run([binary, "docs", "--json", *arguments], env=env, capture_output=True, text=True, check=False)
    if ran.returncode != 0:
        raise SystemExit(ran.stderr)
    return ran.stdout


def use_embeddings(home: Path, url: str) -> None:
    models = [{"preset_id": "embed", "model": "embed"}]
    provider = {"provider_id": "embed", "protocol": "openai", "default_base_url": url, "models": models}
    (home / "model-providers.yaml").write_text(json.dumps({"version": 2, "providers": [provider]}))
    (home / "setting.yaml").write_text("documents: {embedding_preset_id: embed}")


def index(binary: str, home: Path, corpus: Path, questions: list[Question]) -> None:
    files = sorted(path for path in corpus.resolve().rglob("*") if path.suffix.lower() in SUFFIXES)
    missing = {name for question in questions for name in question.files} - {path.name for path in files}
    if missing:
        raise SystemExit(f"The corpus lacks {', '.join(sorted(missing))}.")
    kongming(binary, home, "add", *map(str, files))


def search(binary: str, home: Path, query: str) -> list[Hit]:
    passages = json.loads(kongming(binary, home, "search", "-n", str(DEPTH), "--", query))
    return [Hit(Path(passage["path"]).name, passage["place"] or "", passage["text"]) for passage in passages]


def show_miss(question: Question, rank: int | None, hits: list[Hit]) -> None:
    print(question.text)
    print(f"  answer: {f'rank {rank}' if rank else f'not in the first {DEPTH}'}, in {question.files[0]}")
    if hits:
        print(f"  first hit: {hits[0].file} {hits[0].place}: {' '.join(hits[0].text.split())[:100]}")


def measure(binary: str, home: Path, questions: list[Question], verbose: bool) -> None:
    ranks = []
    for question in questions:
        hits = search(binary, home, question.text)
        rank = next((number for number, hit in enumerate(hits, 1) if question.is_answered_by(hit)), None)
        ranks.append(rank)
        if verbose and rank != 1:
            show_miss(question, rank, hits)
    for label, limit in [("first hit", 1), ("first three", 3)]:
        found = sum(rank is not None and rank <= limit for rank in ranks)
        print(f"{label}: {found} of {len(ranks)} ({found / len(ranks):.0%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", help="the kongming to measure")
    parser.add_argument("corpus", type=Path, help="the folder of documents")
    parser.add_argument("--questions", type=Path, default=HERE / "questions.tsv", help="another file of questions")
    parser.add_argument("--home", type=Path, help="keep the index in this folder; unchanged files are not read again")
    parser.add_argument("--url", help="the base URL of an embedding server, for a hybrid search")
    parser.add_argument("--verbose", action="store_true", help="show each question whose answer is not the first hit")
    given = parser.parse_args()

    questions = read_questions(given.questions)
    with tempfile.TemporaryDirectory() as scratch:
        home: Path = (given.home or Path(scratch)).resolve()
        home.mkdir(parents=True, exist_ok=True)
        if given.url:
            use_embeddings(home, given.url)
        index(given.binary, home, given.corpus, questions)
        measure(given.binary, home, questions, given.verbose)


if __name__ == "__main__":
    main()
