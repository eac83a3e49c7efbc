description: Moving from gpt-5.4 to gpt-6.2 multiplies the input bill, until instructions become a developer message.
traffic:
  # 2,110 tokens a request, of which top-level instructions are the first 2,003.
  workload: {model: gpt-5.4, requests: 100, system: 2000, system_as: instructions}
variants:
  to_6_1: {model: gpt-6.1-sol}
  to_6_2: {model: gpt-6.2-sol}
  prepared: {model: gpt-6.2-sol, instructions: developer, mode: explicit, breakpoints: [leading]}
assert:
  # gpt-5.4 needs no breakpoint, writes for free, and reads in steps of 128: 15 * 128 = 1,920.
  - baseline.tokens.cached == 99 * 1920
  - baseline.cost_usd.input == (99 * 1920 * 0.25 + (100 * 2110 - 99 * 1920) * 2.50) / 1e6
  # gpt-6.1-sol reads the instructions, and writes each question at a fee.
  - to_6_1.cost_usd.input == (2003 * 2.50 + 99 * 2003 * 0.10 + 100 * (104 * 2.50 + 3 * 2)) / 1e6
  # gpt-6.2-sol never caches top-level instructions, and the question alone is too short.
  - to_6_2.tokens.ordinary == 100 * 2110
  - to_6_2.cost_usd.input > 4 * baseline.cost_usd.input
  # The fix.
  - prepared.cost_usd.input == (2003 * 2.50 + 99 * 2003 * 0.10 + 100 * 107 * 2) / 1e6
  - prepared.cost_usd.input < 0.5 * baseline.cost_usd.input
