"""The facts and settings that all kinds of package share."""

import os
from pathlib import Path

PACKAGING = Path(__file__).resolve().parent
REPOSITORY = PACKAGING.parent
SUMMARY = "A general-purpose agent for the terminal: one binary, any model"
LICENSE = "MIT"

# Tests pack a debug build, which takes most of a minute to compress well.
IS_FAST = bool(os.environ.get("DIST_FAST"))
