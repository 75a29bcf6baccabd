#!/bin/sh
# Builds kongming and starts a chat in the current folder, or runs one verb of the Makefile.
#   ./start.sh [cli] [FLAGS]    chat; the first run sets up a model
#   ./start.sh help             list the other verbs
set -eu

root=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
export PATH

case ${1:-cli} in
cli) [ $# -eq 0 ] || shift ;;
-*) ;;
*) exec make --no-print-directory -C "$root" "$@" ;;
esac

if ! command -v cargo >/dev/null; then
    echo "kongming is built with Rust 1.95 or later, and cargo was not found. Install it from https://rustup.rs" >&2
    exit 1
fi
# The chat needs none of the optional features. Without them, and with less optimisation, the first build is far shorter.
exec cargo run --profile quick --locked --no-default-features --manifest-path "$root/Cargo.toml" -- cli "$@"
