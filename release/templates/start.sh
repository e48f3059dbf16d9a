#!/bin/sh
# A bundle's manifest can choose a command by system, but not by processor.
binary="${0%/*}/$(uname -s)-$(uname -m)/chaingate"
if [ ! -f "$binary" ]; then
  echo "This bundle has no chaingate for $(uname -sm). Build it from source." >&2
  exit 1
fi
exec "$binary" "$@"
