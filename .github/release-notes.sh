#!/usr/bin/env bash
# Prints a version's section of CHANGELOG.md, as the notes of its release:
#
#   .github/release-notes.sh v0.2.0
#
# The section's heading is "## 0.2.0". Anything may follow after a space, such as a date.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ -z ${1:-} ]]; then
  echo 'No version to release: this commit has no tag such as v0.2.0.' >&2
  exit 1
fi

VERSION=${1#v} awk '
  function refuse(why) { print "CHANGELOG.md " why > "/dev/stderr"; exit 1 }
  BEGIN { version = ENVIRON["VERSION"] "" }
  { sub(/\r$/, "") }
  # A line in a code block is no heading.
  /^ *(```|~~~)/ { fenced = !fenced }
  !fenced && /^## / { inside = ($2 == version); sections += inside; next }
  # Blank lines count only between two others.
  inside && !NF { if (notes != "") blanks = blanks "\n"; next }
  inside { notes = notes blanks $0 "\n"; blanks = "" }
  END {
    if (!sections) refuse("has no section \"## " version "\". Give the section \"## Unreleased\" that heading, commit, and tag again.")
    if (sections > 1) refuse("has " sections " sections \"## " version "\". Merge them, commit, and tag again.")
    if (notes == "") refuse("says nothing under \"## " version "\". Write the notes there, commit, and tag again.")
    printf "%s", notes
  }
' CHANGELOG.md
