description: By the letter of OpenAI's guide, a shared prefix is never read until a breakpoint marks its end.
traffic:
  # 2,110 tokens a request. The system prompt ends at 2,003, and the question at 2,107.
  workload: {model: gpt-6.1-sol, requests: 100, system: 2000, user: 100}
settings: {rules: documented}
variants:
  as_recorded: {rules: expected}
  marked: {breakpoints: [leading]}
  explicit: {mode: explicit, breakpoints: [leading]}
assert:
  # Implicit mode writes only at the end of the question, which no other request shares.
  - baseline.tokens.cached == 0
  - baseline.causes.no_breakpoint.tokens == 99 * 2003
  # Dollars a million tokens: 2 for input, 2.50 for a write and 0.10 for a read.
  - baseline.cost_usd.input == 100 * (2107 * 2.50 + 3 * 2) / 1e6
  # Recordings show that the API does read a leading developer block.
  - as_recorded.tokens.cached == 99 * 2003
  # The fix. Implicit mode still writes each question, though.
  - marked.tokens.cached == 99 * 2003
  - marked.tokens.write_30m == 2003 + 100 * 104
  # Explicit mode writes the prefix alone.
  - explicit.cost_usd.input == (2003 * 2.50 + 99 * 2003 * 0.10 + 100 * 107 * 2) / 1e6
