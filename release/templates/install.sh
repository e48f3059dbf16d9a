#!/bin/sh
# Installs chaingate @VERSION@ in CHAINGATE_INSTALL_DIR, or else in ~/.local/bin, and changes nothing else.
# CHAINGATE_DOWNLOAD_URL names a mirror. The checksums are in this file, so a mirror need not be trusted.
set -eu

archives='@ARCHIVES@'

fail() {
  echo "chaingate was not installed: $1" >&2
  exit 1
}

has() { command -v "$1" >/dev/null; }

download() {
  if has curl; then
    curl --fail --silent --show-error --location --output "$2" "$1"
  elif has wget; then
    wget -q -O "$2" "$1"
  else
    fail "there is no curl or wget. Install one."
  fi
}

checksum() {
  if has sha256sum; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# Called on the last line, so that half a download of this file does nothing.
main() {
  platform=$(uname -sm)
  row=$(echo "$archives" | grep "^$platform:") || fail "there is no binary for $platform. Build it from source."
  archive=$(echo "$row" | cut -d : -f 2)
  url="${CHAINGATE_DOWNLOAD_URL:-@DOWNLOADS@}/$archive"
  folder="${CHAINGATE_INSTALL_DIR:-$HOME/.local/bin}"
  has sha256sum || has shasum || fail "there is no sha256sum or shasum to check it with. Install one."

  # Beside its place, so that one rename replaces a binary that is running.
  scratch=$(mkdir -p "$folder" && mktemp -d "$folder/.chaingate.XXXXXX") ||
    fail "$folder cannot be written. Set CHAINGATE_INSTALL_DIR."
  trap 'rm -rf "$scratch"' EXIT
  trap 'exit 1' HUP INT TERM

  download "$url" "$scratch/archive" || fail "$url cannot be downloaded."
  [ "$(checksum <"$scratch/archive")" = "${row##*:}" ] || fail "$url has the wrong checksum. Try again, and do not use that file."
  tar -xzf "$scratch/archive" -C "$scratch"
  binary="$scratch/${archive%.tar.gz}/chaingate"
  "$binary" --version >/dev/null || fail "its binary does not run here. On Linux it needs glibc. Build it from source."
  mv -f "$binary" "$folder/"

  echo "chaingate @VERSION@ is in $folder."
  case ":$PATH:" in
    *":$folder:"*) ;;
    *) echo "Add that folder to your PATH: export PATH=\"$folder:\$PATH\"" ;;
  esac
  echo "Try it with play money: chaingate demo"
}

main
