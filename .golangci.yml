version: "2"

run:
  build-tags: [integration, upgrade, soak, bench]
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
          files: ["${config-path}/api/**", "${config-path}/credentials/**", "${config-path}/service/**", "!$test"]
          deny: &ours
            - pkg: github.com/agentchat-go/agentchat/
              desc: see the folder table in docs/architecture.md
          allow:
            - github.com/agentchat-go/agentchat/internal/
        ground:
          list-mode: lax
          files: ["${config-path}/internal/**", "!**/internal/integration/**", "!**/internal/bench/**", "!$test"]
          deny: *ours
          allow:
            - github.com/agentchat-go/agentchat/internal/
            - github.com/agentchat-go/agentchat/api
            - github.com/agentchat-go/agentchat/credentials
        listener:
          list-mode: lax
          files: ["${config-path}/listener/**", "!$test"]
          deny: *ours
          allow:
            - github.com/agentchat-go/agentchat/internal/
            - github.com/agentchat-go/agentchat/api
            - github.com/agentchat-go/agentchat/credentials
            - github.com/agentchat-go/agentchat/listener/
        runners:
          list-mode: lax
          files: ["${config-path}/forward/**", "${config-path}/presets/**", "!$test"]
          deny: *ours
          allow:
            - github.com/agentchat-go/agentchat/internal/
            - github.com/agentchat-go/agentchat/api
            - github.com/agentchat-go/agentchat/credentials
            - github.com/agentchat-go/agentchat/listener/run
            - github.com/agentchat-go/agentchat/presets
        relay:
          list-mode: lax
          files: ["${config-path}/relay/**", "!$test"]
          deny: *ours
          allow:
            - github.com/agentchat-go/agentchat/internal/
            - github.com/agentchat-go/agentchat/api
            - github.com/agentchat-go/agentchat/relay
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
