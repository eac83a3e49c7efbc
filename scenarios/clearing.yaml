description: Clearing old tool results on every call costs more than keeping them. Clear in steps.
traffic:
  # One question, and then 80 calls whose results have 2,000 tokens.
  workload: {conversations: 1, tools: 4, calls: 80, result: 2000}
variants:
  every_call: {prune: 8}
  stepped: {prune: 8/16}
  clipped: {clip: 1000}
assert:
  # From the 9th result, each call changes the prompt 8 results back.
  - every_call.tokens.input < 0.25 * baseline.tokens.input
  - every_call.cost_usd.input > 2 * baseline.cost_usd.input
  # No request has ended at a cleared result, so little past the question is read.
  - every_call.tokens.cached < 0.2 * every_call.tokens.input
  # Steps leave the model at least as much, and write again only at results 24, 40, 56 and 72.
  - stepped.tokens.write_30m < 1.5 * baseline.tokens.write_30m
  - stepped.cost_usd.input < 0.85 * baseline.cost_usd.input
  # A result that is cut before it is first sent never changes the prefix.
  - clipped.tokens.write_30m == baseline.tokens.write_30m - 80 * 1000
