#!/bin/sh
# For a double click in the Finder. Commands inherit this PATH, so they find what Homebrew has installed.
export PATH="/opt/homebrew/bin:/usr/local/bin:$PATH"
exec /bin/sh "$(dirname -- "$0")/start-onputer.sh" "$@"
