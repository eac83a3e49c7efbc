description: Compaction lowers the hit ratio and the bill together, until its own calls cost more than it saves.
traffic:
  # The first question ends at 4,007, and each turn adds 2,110 tokens.
  workload: {conversations: 1, turns: 100, system: 2000, user: 2000, answer: 100}
variants:
  # Each compaction is a call that reads the prompt and writes a summary, and leaves 5,000 tokens.
  moderate: {compact_at: 60k/5k}
  eager: {compact_at: 8k/5k}
assert:
  # Each turn reads the one before: 0 + 1 + ... + 98 = 4,851 turns of history in all.
  - baseline.tokens.cached == 99 * 4007 + 4851 * 2110
  # Turns 28, 55 and 82 would pass 60,000 tokens. A summary is 5,000 less 2,010 of system prompt and framing.
  - moderate.tokens.output == 100 * 100 + 3 * 2990
  # The request after it reads the system prompt alone, and writes the summary.
  - moderate.tokens.write_30m == 4007 + 99 * 2110 + 3 * (4997 - 2003)
  # So gate on cost, and not on the hit ratio.
  - moderate.hit_ratio < baseline.hit_ratio - 0.04
  - moderate.cost_usd.total < 0.75 * baseline.cost_usd.total
  # Every second turn from turn 3 pays for a summary.
  - eager.tokens.output == 100 * 100 + 49 * 2990
  - eager.cost_usd.total > baseline.cost_usd.total
