version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    gocritic:
      disabled-checks:
        - appendAssign # reusing another slice's memory is deliberate here
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      forbid:
        - {pattern: ^time\.(Now|Since|Until|Sleep|After)$, msg: the engine never reads a clock}
    # A package imports only the layers above it in docs/architecture.md. The engine's
    # packages list what they may import, and the others what they may not.
    depguard:
      rules:
        plumbing:
          files: ["**/internal/{atomicfile,jsontree,memo,rawjson,report,strictyaml,suggest,textfile,units}/*.go", "!$test"]
          list-mode: lax
          deny: &module [{pkg: github.com/cachecast/cachecast, desc: docs/architecture.md does not allow it here}]
          allow:
            - &suggest github.com/cachecast/cachecast/internal/suggest
            - github.com/cachecast/cachecast/internal/rawjson
            - &units github.com/cachecast/cachecast/internal/units
            - &ttl github.com/cachecast/cachecast/ttl
        catalog:
          files: ["**/catalog/*.go", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*suggest, github.com/cachecast/cachecast/internal/strictyaml]
        ttl:
          files: ["**/ttl/*.go", "!$test"]
          list-mode: lax
          deny: *module
          allow: [&catalog github.com/cachecast/cachecast/catalog]
        prompt:
          files: ["**/prompt/*.go", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*catalog, *ttl]
        lookup:
          files: ["**/lookup/*.go", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*catalog, *ttl, &prompt github.com/cachecast/cachecast/prompt]
        billing:
          files: ["**/billing/*.go", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*catalog, *ttl, *prompt, &lookup github.com/cachecast/cachecast/lookup]
        machine:
          files: ["**/machine/*.go", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*catalog, *ttl, *prompt, *lookup, &billing github.com/cachecast/cachecast/billing]
        router:
          files: ["**/router/*.go", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*catalog, *ttl, *prompt, *lookup, *billing, &machine github.com/cachecast/cachecast/machine]
        sim:
          files: ["**/sim/*.go", "!$test"]
          list-mode: lax
          deny: *module
          allow: [*catalog, *ttl, *prompt, *lookup, *billing, *machine, github.com/cachecast/cachecast/router]
        engine-is-pure:
          files: ["**/{catalog,ttl,prompt,lookup,billing,machine,router,sim}/*.go", "**/internal/{strictyaml,suggest}/*.go", "!$test"]
          deny:
            - {pkg: os, desc: the engine does no I/O}
            - {pkg: net, desc: the engine does no I/O}
            - {pkg: log, desc: the engine does no I/O}
            - {pkg: math/rand, desc: the engine draws only from hashes of its seed}
        # Each of these keeps all that come before a layer from importing it.
        before-tokens:
          files: ["**/{summary,totals}/*.go", "!$test"]
          deny:
            - pkg: github.com/cachecast/cachecast/internal/tokens
            - pkg: github.com/cachecast/cachecast/internal/openai
        before-store:
          files: ["**/{summary,totals,tokens,openai}/*.go", "!$test"]
          deny:
            - pkg: github.com/cachecast/cachecast/internal/store
            - pkg: github.com/cachecast/cachecast/internal/redact
            - pkg: github.com/cachecast/cachecast/internal/trace
            - pkg: github.com/cachecast/cachecast/internal/history
        before-field:
          files: ["**/{summary,totals,tokens,openai,store,store/record,redact,trace,trace/format,history}/*.go", "!$test"]
          deny:
            - pkg: github.com/cachecast/cachecast/internal/field
            - pkg: github.com/cachecast/cachecast/internal/edit
            - pkg: github.com/cachecast/cachecast/internal/workload
        before-plan:
          files: ["**/{summary,totals,tokens,openai,store,store/record,redact,trace,trace/format,history,field,edit,workload}/*.go", "!$test"]
          deny:
            - pkg: github.com/cachecast/cachecast/internal/plan
            - pkg: github.com/cachecast/cachecast/internal/settingsfile
        before-run:
          files: ["**/{summary,totals,tokens,openai,store,store/record,redact,trace,trace/format,history,field,edit,workload,plan,settingsfile}/*.go", "!$test"]
          deny:
            - pkg: github.com/cachecast/cachecast/internal/run
        before-replay:
          files: ["**/{summary,totals,tokens,openai,store,store/record,redact,trace,trace/format,history,field,edit,workload,plan,settingsfile,run}/*.go", "!$test"]
          deny:
            - pkg: github.com/cachecast/cachecast/replay
            - pkg: github.com/cachecast/cachecast/internal/explain
            - pkg: github.com/cachecast/cachecast/internal/latency
            - pkg: github.com/cachecast/cachecast/internal/compare
        before-scenarios:
          files: ["**/{summary,totals,tokens,openai,store,store/record,redact,trace,trace/format,history,field,edit,workload,plan,settingsfile,run,replay,explain,latency,compare}/*.go", "!$test"]
          deny:
            - pkg: github.com/cachecast/cachecast/scenarios
            - pkg: github.com/cachecast/cachecast/internal/advise
            - pkg: github.com/cachecast/cachecast/internal/forecast
            - pkg: github.com/cachecast/cachecast/internal/breakeven
        before-view:
          files: ["**/{summary,totals,tokens,openai,store,store/record,redact,trace,trace/format,history,field,edit,workload,plan,settingsfile,run,replay,explain,latency,compare,scenarios,advise,forecast,breakeven}/*.go", "!$test"]
          deny:
            - pkg: github.com/cachecast/cachecast/internal/view
        before-serve:
          files: ["**/{summary,totals,tokens,openai,store,store/record,redact,trace,trace/format,history,field,edit,workload,plan,settingsfile,run,replay,explain,latency,compare,scenarios,advise,forecast,breakeven,view}/*.go", "!$test"]
          deny:
            - pkg: github.com/cachecast/cachecast/internal/serve
        before-cli:
          files: ["**/{summary,totals,tokens,openai,store,store/record,redact,trace,trace/format,history,field,edit,workload,plan,settingsfile,run,replay,explain,latency,compare,scenarios,advise,forecast,breakeven,view,serve}/*.go", "!$test"]
          deny:
            - pkg: github.com/cachecast/cachecast/internal/cli
        tests-only:
          files: ["!$test"]
          deny:
            - {pkg: github.com/openai/openai-go, desc: the SDK is kept out of the binary}
            - {pkg: github.com/pkoukk/tiktoken-go$, desc: it is the oracle of internal/tokens}
  exclusions:
    presets:
      - std-error-handling
    rules:
      - path-except: ^(catalog|ttl|prompt|lookup|billing|machine|router|sim)/
        linters: [forbidigo]

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
