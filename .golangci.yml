version: "2"

run:
  build-tags: [integration, bench]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gochecknoinits
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    # The folder table in docs/architecture.md, enforced. The longest matching prefix wins.
    depguard:
      rules:
        foundations:
          list-mode: lax
          files: ["**/api/*.go", "**/credentials/*.go", "**/service/*.go", "!$test"]
          deny: &ours
            - pkg: github.com/agentchat-go/agentchat/
              desc: see the folder table in docs/architecture.md
          allow: &leaves
            - github.com/agentchat-go/agentchat/internal/leaf/
        leaves:
          list-mode: lax
          files: ["**/internal/leaf/**", "!$test"]
          deny: *ours
          allow: *leaves
        listener:
          list-mode: lax
          files: ["**/listener/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/agentchat-go/agentchat/internal/leaf/
            - github.com/agentchat-go/agentchat/api
            - github.com/agentchat-go/agentchat/credentials
        runners:
          list-mode: lax
          files: ["**/forward/*.go", "**/presets/*.go", "!$test"]
          deny: *ours
          allow:
            - github.com/agentchat-go/agentchat/internal/leaf/
            - github.com/agentchat-go/agentchat/api
            - github.com/agentchat-go/agentchat/credentials
            - github.com/agentchat-go/agentchat/listener
        relay:
          list-mode: lax
          files: ["${config-path}/relay/**", "!$test"]
          deny: *ours
          allow:
            - github.com/agentchat-go/agentchat/internal/leaf/
            - github.com/agentchat-go/agentchat/api
            - github.com/agentchat-go/agentchat/relay
        features:
          list-mode: lax
          files:
            - "**/internal/**"
            - "!**/internal/local/**"
            - "!**/internal/integration/**"
            - "!**/internal/bench/**"
            - "!$test"
          deny:
            - pkg: github.com/agentchat-go/agentchat/relay
              desc: only cmd, local mode and tests import the relay
            - pkg: github.com/agentchat-go/agentchat/cmd
              desc: nothing imports cmd but main
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
