description: A window that slides on every turn costs more than no window. Trim in steps.
traffic:
  # The first question ends at 4,007, and each turn adds 2,110 tokens.
  workload: {conversations: 1, turns: 40, system: 2000, user: 2000, answer: 100}
variants:
  sliding: {window: 10}
  stepped: {window: 10/10}
assert:
  # From turn 11, the history starts with another turn each time, so only the system prompt is read.
  - sliding.tokens.cached == 9 * 4007 + 36 * 2110 + 30 * 2003
  - sliding.cost_usd.input > 4 * baseline.cost_usd.input
  # Steps never give the model fewer than 10 turns. Only turns 20, 30 and 40 write them again.
  - stepped.tokens.write_30m == 4007 + 36 * 2110 + 3 * (4007 + 9 * 2110 - 2003)
  - stepped.cost_usd.input < 0.3 * sliding.cost_usd.input
  # Reads are so cheap that even steps do not pay on a conversation this short.
  - stepped.cost_usd.input > baseline.cost_usd.input
