version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forcetypeassert
    - godox
    - makezero
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports point one way: provider, lifecycle, rollout, app, secrets, definition; and provider, a platform, httpapi and rollout.
    depguard:
      rules:
        no-sdkv2:
          deny:
            - pkg: github.com/hashicorp/terraform-plugin-sdk
              desc: Use terraform-plugin-framework.
        framework-only-in-provider:
          files: ["**/internal/**", "!**/internal/provider/**", "!**/internal/test/**", "!$test"]
          deny:
            - pkg: github.com/hashicorp/terraform-plugin-framework
              desc: Only internal/provider knows Terraform's types.
            - pkg: terraform-provider-appdeploy/internal/provider
              desc: Nothing imports the provider package.
        definition:
          files: ["**/internal/definition/**", "!$test"]
          list-mode: lax
          allow: [terraform-provider-appdeploy/internal/definition, terraform-provider-appdeploy/internal/lazyregexp]
          deny: &project
            - pkg: terraform-provider-appdeploy/
              desc: Imports point one way; see the architecture guide.
        secrets:
          files: ["**/internal/secrets/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-appdeploy/internal/definition
          deny: *project
        app:
          files: ["**/internal/app/**", "**/internal/rollout/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-appdeploy/internal/app
            - terraform-provider-appdeploy/internal/definition
            - terraform-provider-appdeploy/internal/secrets
          deny: *project
        httpapi:
          files: ["**/internal/httpapi/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-appdeploy/internal/app
            - terraform-provider-appdeploy/internal/definition
            - terraform-provider-appdeploy/internal/secrets
            - terraform-provider-appdeploy/internal/rollout
          deny: *project
        lifecycle:
          files: ["**/internal/lifecycle/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-appdeploy/internal/app
            - terraform-provider-appdeploy/internal/definition
            - terraform-provider-appdeploy/internal/secrets
            - terraform-provider-appdeploy/internal/rollout
          deny: *project
        kubernetes:
          files: ["**/internal/platform/kubernetes/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-appdeploy/internal/app
            - terraform-provider-appdeploy/internal/definition
            - terraform-provider-appdeploy/internal/secrets
            - terraform-provider-appdeploy/internal/httpapi
            - terraform-provider-appdeploy/internal/rollout
            - terraform-provider-appdeploy/internal/lazyregexp
            - terraform-provider-appdeploy/internal/platform/kubernetes
          deny: *project
        marathon:
          files: ["**/internal/platform/marathon/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-appdeploy/internal/app
            - terraform-provider-appdeploy/internal/definition
            - terraform-provider-appdeploy/internal/secrets
            - terraform-provider-appdeploy/internal/httpapi
            - terraform-provider-appdeploy/internal/rollout
            - terraform-provider-appdeploy/internal/lazyregexp
            - terraform-provider-appdeploy/internal/platform/marathon
          deny: *project
        yarn:
          files: ["**/internal/platform/yarn/**", "!$test"]
          list-mode: lax
          allow:
            - terraform-provider-appdeploy/internal/app
            - terraform-provider-appdeploy/internal/definition
            - terraform-provider-appdeploy/internal/secrets
            - terraform-provider-appdeploy/internal/httpapi
            - terraform-provider-appdeploy/internal/rollout
            - terraform-provider-appdeploy/internal/lazyregexp
            - terraform-provider-appdeploy/internal/platform/yarn
          deny: *project
        test-servers-share-nothing:
          files: ["**/internal/test/cluster/**", "!$test"]
          list-mode: lax
          allow: [terraform-provider-appdeploy/internal/test/cluster]
          deny:
            - pkg: terraform-provider-appdeploy/
              desc: A test server that shared the provider's code would share its mistakes.
  exclusions:
    presets: [std-error-handling]
    rules:
      # In a test, a wrong type is a failure either way.
      - path: _test\.go
        linters: [forcetypeassert]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
