#!/usr/bin/env python3
"""Recall at 5 of `kongming docs search` on the Debian Reference. docs/reference/search.md has the method.

Each line of LANGUAGE.tsv holds the page of the PDF that answers a question, a tab, and the question.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).parent


def kongming(binary: str, home: Path, preset: str, *arguments: str) -> str:
    env = {name: value for name, value in os.environ.items() if not name.startswith("KONGMING_")}
    env |= {"KONGMING_HOME": str(home), "KONGMING_DOCUMENTS_EMBEDDING_PRESET_ID": preset}
    ran = subprocess.run([binary, "docs", *arguments, "--json"], env=env, capture_output=True, text=True, check=False)
    # After a warning, a search that is counted as hybrid may have used full text alone.
    if ran.returncode != 0 or (arguments[0] == "search" and "warning" in ran.stderr):
        raise SystemExit(ran.stderr)
    return ran.stdout


def measure(binary: str, home: Path, preset: str, language: str) -> None:
    lines = (HERE / f"{language}.tsv").read_text(encoding="utf-8").splitlines()
    found = 0
    for page, question in (line.split("\t") for line in lines):
        places = [hit["place"] for hit in json.loads(kongming(binary, home, preset, "search", question, "-n", "5"))]
        if f"page {page}" in places:
            found += 1
        else:
            print(f"  missed page {page}: {question}")
    print(f"{language}, {'hybrid' if preset else 'full text'}: {found} of {len(lines)} ({found / len(lines):.0%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the kongming to measure")
    parser.add_argument("language", choices=sorted(path.stem for path in HERE.glob("*.tsv")))
    parser.add_argument("--url", help="the base URL of an embedding server; without it, full text alone")
    parser.add_argument("--manuals", type=Path, default=Path("/usr/share/debian-reference"), help="the PDFs' folder")
    parser.add_argument("--home", type=Path, help="keep the index in this folder, to embed only once")
    given = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        home: Path = given.home or Path(scratch)
        home.mkdir(parents=True, exist_ok=True)
        if given.url:
            models = [{"preset_id": "recall", "model": "recall"}]
            provider = {"provider_id": "recall", "protocol": "openai", "default_base_url": given.url, "models": models}
            (home / "model-providers.yaml").write_text(json.dumps({"version": 2, "providers": [provider]}))
        manual = given.manuals / f"debian-reference.{given.language}.pdf"
        for preset in ["", "recall"] if given.url else [""]:
            print(kongming(given.binary, home, preset, "add", str(manual)), end="")
            measure(given.binary, home, preset, given.language)


if __name__ == "__main__":
    main()
