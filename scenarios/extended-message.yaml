description: Adding text to the last message loses its entry. Adding a new message keeps it.
traffic:
  # Each turn adds 100 tokens to one user message, which ends at 2,107, 2,207, and so on.
  workload: {conversations: 1, turns: 5, follow_up: extend, system: 2000, user: 100, answer: 100}
variants:
  new_message: {workload: {follow_up: message}}
assert:
  # The earlier entry now ends inside the message, where implicit mode does not look.
  # Only the system prompt, which ends at 2,003, is read.
  - baseline.tokens.cached == 4 * 2003
  - baseline.tokens.write_30m == 2107 + 2207 + 2307 + 2407 + 2507 - 4 * 2003
  - baseline.causes.no_breakpoint.tokens == 2107 + 2207 + 2307 + 2407 - 4 * 2003
  # The fix. A turn is 210 tokens with the answer, and reads the turn before.
  - new_message.tokens.cached == 2107 + 2317 + 2527 + 2737
  - new_message.tokens.write_30m == 2947
