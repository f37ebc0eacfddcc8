# The file names are those that the Terraform and OpenTofu registries, and a filesystem mirror, expect.
version: 2
project_name: terraform-provider-appdeploy

builds:
  - binary: "{{ .ProjectName }}_v{{ .Version }}"
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]

archives:
  - formats: [zip]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE]

checksum:
  name_template: "{{ .ProjectName }}_{{ .Version }}_SHA256SUMS"
  extra_files: &manifest
    - glob: terraform-registry-manifest.json
      name_template: "{{ .ProjectName }}_{{ .Version }}_manifest.json"

signs:
  - artifacts: checksum
    args: [--batch, --local-user, "{{ .Env.GPG_FINGERPRINT }}", --output, "${signature}", --detach-sign, "${artifact}"]

# `make release` passes the notes from CHANGELOG.md. With changelog.disable, GoReleaser would drop them without a word.
release:
  extra_files: *manifest

snapshot:
  # With the usual suffix it would be a prerelease, which Terraform picks only when a configuration names it exactly.
  version_template: "{{ incpatch .Version }}"
