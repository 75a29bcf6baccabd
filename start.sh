#!/bin/sh
# Starts a chat in the current folder, or runs one verb of the Makefile. It builds kongming only if it finds none.
#   ./start.sh [cli] [FLAGS]      chat; the first run sets up a model
#   ./start.sh rebuild [FLAGS]    build this checkout's source, then chat
#   ./start.sh help               list the other verbs
set -eu

root=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
export PATH

# Prints the newest binary that runs here, of those that were built in this checkout or installed.
newest_binary() {
    built=${CARGO_TARGET_DIR:-$root/target}
    newest=
    for candidate in "$built/dist/kongming" "$built/release/kongming" "$built/quick/kongming" "$built/debug/kongming" \
        "$(command -v kongming || true)" "$HOME/.local/bin/kongming"; do
        if [ -n "$newest" ] && [ -z "$(find -H "$candidate" -newer "$newest" 2>/dev/null)" ]; then
            continue
        fi
        # Another program may have the same name.
        case $("$candidate" --version 2>/dev/null </dev/null) in
        "kongming "[0-9]*) newest=$candidate ;;
        esac
    done
    echo "$newest"
}

verb=cli
case ${1:-cli} in
cli | rebuild) [ $# -eq 0 ] || { verb=$1 && shift; } ;;
-*) ;;
*) exec make --no-print-directory -C "$root" "$@" ;;
esac

binary=
[ "$verb" = rebuild ] || binary=$(newest_binary)
if [ -n "$binary" ]; then
    if [ -n "$(find -H "$root/src" "$root/config" "$root/Cargo.lock" -type f -newer "$binary" 2>/dev/null)" ]; then
        echo "Starting $binary, which is older than this checkout's source. To build that, run: $0 rebuild" >&2
    fi
    exec "$binary" cli "$@"
fi

if ! command -v cargo >/dev/null; then
    echo "kongming is built with Rust 1.95 or later, and cargo was not found. Install it from https://rustup.rs" >&2
    exit 1
fi
# The chat needs none of the optional features. Without them, and with less optimisation, the first build is far shorter.
exec cargo run --profile quick --locked --no-default-features --manifest-path "$root/Cargo.toml" -- cli "$@"
