#!/bin/sh
# Writes a NAME.tofutest.hcl beside each NAME.tftest.hcl. OpenTofu runs that one instead, and Terraform ignores it.
#
# OpenTofu reads no mock files, so the blocks are pasted in place of the line that names their folder. It has no
# override_during, and refuses a mock value for an argument that the module sets, so those lines are left out.
set -eu
cd "$(dirname "$0")"

for test in *.tftest.hcl; do
  sed -e '/^ *source *= *"\(\.\/\)\{0,1\}tests\/mocks"/{' -e 'r mocks/appdeploy.tfmock.hcl' -e 'd' -e '}' "$test" |
    grep -Ev '^ *(override_during *=|definition(_json)? *= *null$)' >"${test%.tftest.hcl}.tofutest.hcl"
done
