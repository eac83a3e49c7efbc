description: A single-turn judge reads about 70% of its input, and explicit mode spares it the fee on the rest.
traffic:
  # An output schema of 80 tokens and a rubric of 2,400, then about 1,030 tokens to grade.
  # With its header, the rubric ends at 2,483.
  workload: {kind: judge, requests: 500}
  seeds: 3
variants:
  explicit: {mode: explicit, breakpoints: [leading]}
assert:
  # Implicit mode reads the rubric, and also writes each text, which no later request has.
  - baseline.tokens.cached == explicit.tokens.cached
  - baseline.tokens.ordinary == 500 * 3
  # Each request reads the rubric or writes it, and writes nothing else.
  - explicit.tokens.cached + explicit.tokens.write_30m == 500 * 2483
  # 2,483 / (2,483 + 1,037) = 0.705, less the first request on each machine.
  - 0.685 <= explicit.hit_ratio <= 0.72
  # Reads cost 0.05x and the rest 1x, not 1.25x: (0.7 * 0.05 + 0.3) / (0.7 * 0.05 + 0.375) = 0.82 of the baseline.
  - 0.80 <= explicit.cost_usd.input / baseline.cost_usd.input <= 0.84
