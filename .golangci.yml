version: "2"

run:
  allow-serial-runners: true
  build-tags: [soak, validator]

linters:
  default: none
  enable:
    - bodyclose
    - depguard
    - errcheck
    - errorlint
    - gocritic
    - gosec
    - govet
    - ineffassign
    - misspell
    - nilerr
    - nolintlint
    - revive
    - staticcheck
    - unconvert
    - unparam
    - unused
  settings:
    # Imports point one way, as docs/architecture.md draws: cmd -> internal -> jobs -> {guard, store} -> chain -> sandbox.
    # All may use the leaves under internal/base, which know nothing above sandbox.
    depguard:
      rules:
        sandbox:
          files: ["${base-path}/sandbox/**", "!$test"]
          list-mode: lax
          allow: &leaves [paddock/internal/base]
          deny:
            - &internal { pkg: paddock/internal, desc: only the leaves under internal/base may be used from here }
            - &client { pkg: paddock/client, desc: the client is for callers of the API }
            - &jobs { pkg: paddock/jobs, desc: jobs is a higher layer }
            - &store { pkg: paddock/store, desc: this package must not depend on the database }
            - &guard { pkg: paddock/guard, desc: this package must not depend on the guard }
            - { pkg: paddock/chain, desc: sandbox is the lowest layer }
        chain:
          files: ["${base-path}/chain/**", "!$test"]
          list-mode: lax
          allow: *leaves
          deny: [*internal, *client, *jobs, *store, *guard]
        guard:
          files: ["${base-path}/guard/**", "!$test"]
          list-mode: lax
          allow: *leaves
          deny: [*internal, *client, *jobs, *store, { pkg: paddock/chain/rpc, desc: the guard does no I/O }]
        store:
          files: ["${base-path}/store/**", "!$test"]
          list-mode: lax
          allow: *leaves
          deny: [*internal, *client, *jobs, *guard]
        jobs:
          files: ["${base-path}/jobs/**", "!$test"]
          list-mode: lax
          allow: *leaves
          deny: [*internal, *client]
        client:
          files: ["${base-path}/client/**", "!$test"]
          list-mode: lax
          allow: *leaves
          deny: [*internal, *jobs, *store]
        base:
          files: ["${base-path}/internal/base/**", "!$test"]
          list-mode: lax
          allow: *leaves
          deny: [*internal, *client, *jobs, *store, *guard, { pkg: paddock/chain, desc: chain uses the leaves }]
        builder:
          files: ["${base-path}/chain/internal/build/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: paddock/chain/internal/venues, desc: venues register themselves with the builder }]
        services:
          files: ["${base-path}/internal/**", "${base-path}/cmd/**", "!${base-path}/internal/testkit/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: paddock/internal/testkit, desc: the test kit is for tests }]
    errcheck:
      exclude-functions:
        - (*paddock/internal/testkit/teststack.Sandbox).Refused # it has checked the refusal that it returns
    gosec:
      excludes:
        - G101 # takes every name with "token" in it for a credential
        - G104 # errcheck does this
        - G115 # flags every integer conversion
        - G117 # flags every field named like a secret
        - G118 # flags every context that outlives its caller
        - G122 # flags every file operation in a walk
        - G204 # the local stack exists to run programs
        - G304 # the CLI exists to read the files that its user names
        - G404 # jitter and sampling need no cryptographic source
        - G602 # misreads bounds checks
        - G702 # these five flag any use of a flag or an environment variable
        - G703
        - G704
        - G705
        - G706
    misspell:
      mode: restricted
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
    rules:
      - path: _test\.go
        linters: [gosec, unparam, bodyclose]
      # Exported names are documented where they are a promise: outside internal/.
      - path: (^|/)(internal|e2e|cmd)/
        linters: [revive]
        text: "^exported: exported .* should have comment"
      # A comment may follow the name with a comma.
      - linters: [revive]
        text: "should be of the form"
        source: '^\s*// [A-Z]\w*, '

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [paddock]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
