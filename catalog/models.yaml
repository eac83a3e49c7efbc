# The built-in catalog, in the format of a price file (docs/model.md).
# Prices are US dollars for a million tokens. A number under tiers is a multiple
# of the standard prices. A write price that is left out is computed.
# Default efforts are those that recorded responses echo. Limits come from OpenAI's
# model pages and published error messages; a model with none known has none listed.
version: 1
date: 2026-12
sources:
  pricing: OpenAI's pricing page, as it stood before GPT-6
  pricing-november: OpenAI's pricing page of November 2026, as third parties quote it
  model-page: OpenAI's page for the model
  batch-discount: the Batch API's general discount of 50%, not checked model by model
  genai-prices: pydantic/genai-prices
  models.dev: the models.dev database
  litellm: LiteLLM's price table and announcements
  copilot: GitHub Copilot's table of per-token prices
  pi-ai: the price table of the npm package @earendil-works/pi-ai 1.12.0
  third-party: price tables in other open-source projects

models:
  # From gpt-5.6: breakpoints, and billed writes.
  gpt-6.3-astra: {
    input: 8, cached: 0.40, write_30m: 10, output: 40,
    tiers: {batch: 0.5, flex: 0.5, fast: 2},
    cache: &late_instructions {
      breakpoints: true, leading_write_assumed: true, keeps_reasoning: true, effort_updates: true, late_instructions: true, retention: 24h_only},
    framing: gpt-5.1, image: {patch_factor: 1.2}, long_context: true, regional: true,
    default_effort: medium, limits: {max_input: 922000, no_flex: true},
    sources: [model-page, litellm]}
  gpt-6.2-astra: {
    input: 8, cached: 0.40, write_30m: 10, write_12h: 20, output: 40,
    tiers: {batch: 0.5, flex: 0.5, fast: 2, ultrafast: 3, background_2h: 0.7, background_8h: 0.6},
    cache: *late_instructions,
    framing: gpt-5.1, image: {patch_factor: 1.2}, long_context: true, regional: true,
    history: [{from: 2027-03-01, tiers: {ultrafast: 6}}],
    note: "The ultrafast multiples have one source.",
    default_effort: medium, limits: {max_input: 922000, no_flex: true},
    sources: [pricing-november, models.dev, litellm]}
  gpt-6.2-sol: {
    input: 2, cached: 0.10, write_30m: 2.50, write_12h: 5, output: 10,
    tiers: {batch: 0.5, flex: 0.5, fast: 2, ultrafast: 3, background_2h: 0.7, background_8h: 0.6},
    cache: *late_instructions,
    framing: gpt-5.1, image: {patch_factor: 1.2}, long_context: true, regional: true,
    history: [{from: 2027-03-01, tiers: {ultrafast: 6}}],
    note: "The ultrafast multiples have one source.",
    default_effort: medium, limits: {max_input: 922000, no_flex: true},
    sources: [pricing-november, litellm]}
  gpt-6.1-sol: {
    input: 2, cached: 0.10, write_30m: 2.50, write_12h: 5, output: 10,
    tiers: {batch: 0.5, flex: 0.5, fast: 2, ultrafast: 6},
    cache: &breakpoints {breakpoints: true, keeps_reasoning: true, effort_updates: true, retention: 24h_only},
    framing: gpt-5.1, image: {patch_factor: 1.2}, long_context: true, regional: true,
    note: "The ultrafast multiple has one source.",
    default_effort: medium, limits: {max_input: 922000, chat_tools: never},
    sources: [genai-prices, pricing-november]}
  gpt-6.1-terra: {
    input: 1, cached: 0.05, write_30m: 1.25, write_12h: 2.50, output: 5,
    tiers: {batch: 0.5, flex: 0.5, fast: 2, background_2h: 0.7, background_8h: 0.6},
    cache: *breakpoints,
    framing: gpt-5.1, image: {patch_factor: 1.2}, long_context: true, regional: true,
    default_effort: medium, limits: {max_input: 922000},
    sources: [models.dev, pricing-november]}
  gpt-6-astra: {
    input: 10, cached: 1, write_30m: 12.50, write_12h: 25, output: 50,
    tiers: {batch: 0.5, flex: 0.5, fast: 2, ultrafast: 6},
    cache: *breakpoints,
    framing: gpt-5.1, image: {patch_factor: 1.2}, long_context: true, regional: true,
    note: "The ultrafast multiple has one source.",
    default_effort: medium, limits: {max_input: 922000, chat_tools: never},
    sources: [genai-prices, pricing-november]}
  gpt-6-sol: {
    input: 2, cached: 0.20, write_30m: 2.50, output: 10,
    tiers: {batch: 0.5, flex: 0.5, fast: 2},
    cache: *breakpoints,
    framing: gpt-5.1, image: {patch_factor: 1.2}, long_context: true, regional: true,
    default_effort: medium, limits: {max_input: 922000, chat_tools: without_reasoning},
    sources: [genai-prices, pricing-november]}
  gpt-6-luna: {
    input: 0.10, cached: 0.01, write_30m: 0.125, write_12h: 0.25, output: 0.50,
    tiers: {batch: 0.5, flex: 0.5, fast: 2, background_2h: 0.7, background_8h: 0.6},
    cache: *breakpoints,
    framing: gpt-5.1, image: {patch_factor: 1.2}, long_context: true, regional: true,
    default_effort: medium, limits: {max_input: 922000, chat_tools: without_reasoning},
    sources: [genai-prices, pricing-november]}
  gpt-6-rosalind: {
    input: 10, cached: 1, write_30m: 12.50, write_12h: 25, output: 50,
    tiers: {batch: 0.5, flex: 0.5, fast: 2},
    cache: *breakpoints,
    framing: gpt-5.1, image: {patch_factor: 1.2}, long_context: true, regional: true,
    default_effort: medium,
    sources: [pricing-november], single_source: true}
  gpt-5.6-sol: {
    input: 4, cached: 0.40, write_30m: 5, write_12h: 10, output: 20,
    tiers: {batch: 0.5, flex: 0.5, fast: 2},
    cache: &no_updates {breakpoints: true, keeps_reasoning: true, retention: 24h_only},
    framing: gpt-5.1, image: {patch_factor: 1.2}, long_context: true, regional: true,
    history: [{before: 2026-08-21, input: 5, cached: 0.50, write_30m: 6.25, output: 30}],
    aliases: [gpt-5.6],
    note: "A promotional price, promised until 2026-11-21 at least; no later one was found.",
    default_effort: medium, limits: {max_input: 922000, chat_tools: without_reasoning},
    sources: [pricing, genai-prices, pricing-november]}
  gpt-5.6-terra: {
    input: 2, cached: 0.20, write_30m: 2.50, output: 12,
    tiers: {batch: 0.5, flex: 0.5, fast: 2},
    cache: *no_updates,
    framing: gpt-5.1, image: {patch_factor: 1.2}, long_context: true, regional: true,
    history: [{before: 2026-07-30, input: 2.50, cached: 0.25, write_30m: 3.125, output: 15}],
    default_effort: medium, limits: {max_input: 922000, chat_tools: without_reasoning},
    sources: [pricing, genai-prices]}
  gpt-5.6-luna: {
    input: 0.20, cached: 0.02, write_30m: 0.25, output: 1.20,
    tiers: {batch: 0.5, flex: 0.5, fast: 2},
    cache: *no_updates,
    framing: gpt-5.1, image: {patch_factor: 1.2}, long_context: true, regional: true,
    history: [{before: 2026-07-30, input: 1, cached: 0.10, write_30m: 1.25, output: 6}],
    default_effort: medium, limits: {max_input: 922000, chat_tools: without_reasoning},
    sources: [pricing, genai-prices]}
  gpt-5.6-cyber: {
    input: 12.50, cached: 1.25, write_30m: 15.625, write_12h: none, output: 75,
    tiers: {batch: 0.5, flex: 0.5, fast: 2},
    cache: *no_updates,
    framing: gpt-5.1, image: {patch_factor: 1.2}, regional: true,
    default_effort: medium, limits: {max_input: 272000, chat_tools: without_reasoning},
    sources: [pricing], single_source: true}

  # Before gpt-5.6: boundaries on a grid, and no write fee.
  gpt-5.5: {
    input: 5, cached: 0.50, output: 30,
    tiers: {batch: 0.5, flex: 0.5, fast: 2.5},
    cache: &wide_grid {interval: 1024, hidden: 512, write_interval: 2048, retention: 24h_only},
    framing: gpt-5.1, image: {patch_factor: 1.2}, long_context: true, regional: true,
    default_effort: medium, limits: {max_input: 922000},
    sources: [pricing, genai-prices]}
  gpt-5.5-pro: {
    input: 30, cached: none, output: 180,
    tiers: {batch: 0.5, flex: 0.5},
    cache: *wide_grid,
    framing: gpt-5.1, image: {patch_factor: 1.2}, long_context: true, regional: true,
    default_effort: high, limits: {max_input: 922000},
    sources: [pricing, genai-prices]}
  gpt-5.4: {
    input: 2.50, cached: 0.25, output: 15,
    tiers: {batch: {input: 1.25, cached: 0.13, output: 7.50}, flex: {input: 1.25, cached: 0.13, output: 7.50}, fast: 2},
    cache: &extended {interval: 128, retention: 24h_default},
    framing: gpt-5.1, image: {patch_factor: 1.2}, long_context: true, regional: true,
    default_effort: none, limits: {max_input: 922000},
    sources: [pricing, genai-prices]}
  gpt-5.4-pro: {
    input: 30, cached: none, output: 180,
    tiers: {batch: 0.5, flex: 0.5},
    cache: &in_memory {interval: 128},
    framing: gpt-5.1, image: {patch_factor: 1.2}, long_context: true, regional: true,
    default_effort: medium, limits: {max_input: 922000},
    sources: [pricing, genai-prices]}
  gpt-5.4-mini: {
    input: 0.75, cached: 0.075, output: 4.50,
    tiers: {batch: 0.5, flex: 0.5, fast: 2},
    cache: *in_memory,
    framing: gpt-5.1, image: {patch_factor: 1.2}, regional: true,
    default_effort: none, limits: {max_input: 272000},
    sources: [pricing, genai-prices]}
  gpt-5.4-nano: {
    input: 0.20, cached: 0.02, output: 1.25,
    tiers: {batch: 0.5, flex: 0.5},
    cache: *in_memory,
    framing: gpt-5.1, image: {patch_factor: 1.2}, regional: true,
    default_effort: none, limits: {max_input: 272000},
    sources: [pricing, genai-prices]}
  gpt-5.3-codex: {
    input: 1.75, cached: 0.175, output: 14,
    tiers: {fast: 2},
    cache: *in_memory,
    framing: gpt-5.1, image: {patch_factor: 1.2},
    default_effort: none, limits: {max_input: 272000},
    sources: [genai-prices, pricing-november]}
  gpt-5.2: {
    input: 1.75, cached: 0.175, output: 14,
    tiers: {batch: 0.5, flex: 0.5, fast: 2},
    cache: *extended,
    framing: gpt-5.1, image: {patch_factor: 1.2},
    default_effort: none, limits: {max_input: 272000},
    sources: [pricing, genai-prices]}
  gpt-5.2-pro: {
    input: 21, cached: none, output: 168,
    tiers: {batch: 0.5},
    cache: *in_memory,
    framing: gpt-5.1, image: {patch_factor: 1.2},
    default_effort: medium, limits: {max_input: 272000},
    sources: [pricing, genai-prices]}
  gpt-5.1: {
    input: 1.25, cached: 0.125, output: 10,
    tiers: {batch: 0.5, flex: 0.5, fast: 2},
    cache: *extended,
    framing: gpt-5.1, image: {base: 70, tile: 140},
    default_effort: none, limits: {max_input: 272000},
    sources: [pricing, genai-prices]}
  gpt-5: {
    input: 1.25, cached: 0.125, output: 10,
    tiers: {batch: 0.5, flex: 0.5, fast: 2},
    cache: *extended,
    framing: gpt-5, image: {base: 70, tile: 140},
    default_effort: medium, limits: {max_input: 272000},
    sources: [pricing, genai-prices]}
  gpt-5-mini: {
    input: 0.25, cached: 0.025, output: 2,
    tiers: {batch: 0.5, flex: 0.5, fast: 1.8},
    cache: *in_memory,
    framing: gpt-5, image: {patch_factor: 1.2},
    default_effort: medium, limits: {max_input: 272000},
    sources: [pricing, genai-prices]}
  gpt-5-nano: {
    input: 0.05, cached: 0.005, output: 0.40,
    tiers: {batch: 0.5, flex: 0.5},
    cache: *in_memory,
    framing: gpt-5, image: {patch_factor: 1.5},
    default_effort: medium, limits: {max_input: 272000},
    sources: [pricing, genai-prices]}
  gpt-5-pro: {
    input: 15, cached: none, output: 120,
    tiers: {batch: 0.5},
    cache: *in_memory,
    framing: gpt-5, image: {base: 70, tile: 140},
    default_effort: high, limits: {max_input: 272000},
    sources: [pricing, genai-prices]}
  gpt-4.1: {
    input: 2, cached: 0.50, output: 8,
    tiers: {batch: {input: 1, cached: none, output: 4}, fast: 1.75},
    cache: *extended,
    framing: gpt-4o, image: {base: 85, tile: 170},
    limits: {max_input: 1047576},
    sources: [pricing, genai-prices]}
  gpt-4.1-mini: {
    input: 0.40, cached: 0.10, output: 1.60,
    tiers: {batch: {input: 0.20, cached: none, output: 0.80}, fast: 1.75},
    cache: *in_memory,
    framing: gpt-4o, image: {patch_factor: 1.62},
    limits: {max_input: 1047576},
    sources: [pricing, genai-prices]}
  gpt-4.1-nano: {
    input: 0.10, cached: 0.025, output: 0.40,
    tiers: {batch: {input: 0.05, cached: none, output: 0.20}, fast: 2},
    cache: *in_memory,
    framing: gpt-4o, image: {patch_factor: 2.46},
    limits: {max_input: 1047576},
    sources: [pricing, genai-prices]}
  gpt-4o: {
    input: 2.50, cached: 1.25, output: 10,
    tiers: {batch: {input: 1.25, cached: none, output: 5}, fast: 1.7},
    cache: *in_memory,
    framing: gpt-4o, image: {base: 85, tile: 170},
    limits: {max_input: 128000},
    sources: [pricing, genai-prices]}
  gpt-4o-2024-05-13: {
    input: 5, cached: none, output: 15,
    tiers: {batch: 0.5, fast: 1.75},
    cache: *in_memory,
    framing: gpt-4o, image: {base: 85, tile: 170},
    limits: {max_input: 128000},
    sources: [pricing], single_source: true}
  gpt-4o-mini: {
    input: 0.15, cached: 0.075, output: 0.60,
    tiers: {batch: {input: 0.075, cached: none, output: 0.30}, fast: {input: 0.25, cached: 0.125, output: 1}},
    cache: *in_memory,
    framing: gpt-4o, image: {base: 2833, tile: 5667},
    limits: {max_input: 128000},
    sources: [pricing, genai-prices]}
  o4-mini: {
    input: 1.10, cached: 0.275, output: 4.40,
    tiers: {batch: {input: 0.55, cached: none, output: 2.20}, flex: {input: 0.55, cached: 0.138, output: 2.20}, fast: {input: 2, cached: 0.50, output: 8}},
    cache: *in_memory,
    framing: o-series, image: {patch_factor: 1.72},
    default_effort: medium, limits: {max_input: 200000},
    sources: [pricing, genai-prices]}
  o3: {
    input: 2, cached: 0.50, output: 8,
    tiers: {batch: {input: 1, cached: none, output: 4}, flex: 0.5, fast: 1.75},
    cache: *in_memory,
    framing: o-series, image: {base: 75, tile: 150},
    history: [{before: 2025-06-10, input: 10, output: 40}],
    note: "The cached price before 2025-06-10 is computed, as a quarter of input.",
    default_effort: medium, limits: {max_input: 200000},
    sources: [pricing, genai-prices]}
  o3-pro: {
    input: 20, cached: none, output: 80,
    tiers: {batch: 0.5},
    cache: *in_memory,
    framing: o-series, image: {base: 75, tile: 150},
    default_effort: medium, limits: {max_input: 200000},
    sources: [pricing, genai-prices]}
  o3-mini: {
    input: 1.10, cached: 0.55, output: 4.40,
    tiers: {batch: {input: 0.55, cached: none, output: 2.20}},
    cache: *in_memory,
    framing: o-series, image: {base: 75, tile: 150},
    default_effort: medium, limits: {max_input: 200000},
    sources: [pricing, genai-prices]}
  o1: {
    input: 15, cached: 7.50, output: 60,
    tiers: {batch: {input: 7.50, cached: none, output: 30}},
    cache: *in_memory,
    framing: o-series, image: {base: 75, tile: 150},
    default_effort: medium, limits: {max_input: 200000},
    sources: [pricing, genai-prices]}
  o1-pro: {
    input: 150, cached: none, output: 600,
    tiers: {batch: 0.5},
    cache: *in_memory,
    framing: o-series, image: {base: 75, tile: 150},
    default_effort: medium, limits: {max_input: 200000},
    sources: [pricing, genai-prices]}

  # Editions for special access programs.
  gpt-6-cyber: {
    like: gpt-6-astra, input: 20, cached: 2, write_30m: 25, output: 100, tiers: {ultrafast: none},
    sources: [pi-ai], single_source: true}
  gpt-6.3-astra-healthcare: {like: gpt-6.3-astra, sources: [pi-ai], single_source: true}
  gpt-6.2-astra-healthcare: {like: gpt-6.2-astra, tiers: {ultrafast: none, background_2h: none, background_8h: none},
    sources: [pi-ai], single_source: true}
  gpt-6.2-sol-healthcare: {like: gpt-6.2-sol, tiers: {ultrafast: none, background_2h: none, background_8h: none},
    sources: [pi-ai], single_source: true}
  gpt-6.1-sol-healthcare: {like: gpt-6.1-sol, tiers: {ultrafast: none},
    sources: [pi-ai], single_source: true}
  gpt-6.1-terra-healthcare: {like: gpt-6.1-terra, tiers: {background_2h: none, background_8h: none},
    sources: [pi-ai], single_source: true}
  gpt-6-astra-healthcare: {like: gpt-6-astra, tiers: {ultrafast: none},
    sources: [pi-ai], single_source: true}
  gpt-6-luna-healthcare: {like: gpt-6-luna, tiers: {background_2h: none, background_8h: none},
    sources: [pi-ai], single_source: true}
  gpt-daybreak-blue-latest: {
    like: gpt-5.6-sol, input: 5, cached: 0.50, write_30m: 6.25, output: 30,
    sources: [pi-ai], single_source: true}
  gpt-daybreak-red-latest: {like: gpt-5.6-cyber, sources: [pi-ai], single_source: true}

  # Variants and retired models that logs still show.
  chat-latest: {
    input: 5, cached: 0.50, output: 30,
    cache: *wide_grid, framing: gpt-5.1, image: {patch_factor: 1.2},
    limits: {max_input: 272000},
    note: "Assumed to cache as gpt-5.5 does, whose prices it has.",
    sources: [pi-ai], single_source: true}
  gpt-5.3-codex-spark: {
    input: 1.75, cached: 0.175, output: 14,
    cache: *in_memory, framing: gpt-5.1, image: {patch_factor: 1.2},
    limits: {max_input: 128000},
    sources: [models.dev], single_source: true}
  gpt-5.3-chat-latest: {
    input: 1.75, cached: 0.175, output: 14,
    cache: *in_memory, framing: gpt-5.1, image: {patch_factor: 1.2},
    limits: {max_input: 128000},
    sources: [model-page, genai-prices]}
  gpt-5.2-codex: {
    input: 1.75, cached: 0.175, output: 14,
    cache: *in_memory, framing: gpt-5.1, image: {patch_factor: 1.2},
    default_effort: medium, limits: {max_input: 272000},
    sources: [copilot, third-party]}
  gpt-5.2-chat-latest: {
    input: 1.75, cached: 0.175, output: 14,
    cache: *in_memory, framing: gpt-5.1, image: {patch_factor: 1.2},
    limits: {max_input: 128000},
    sources: [third-party], single_source: true}
  gpt-5.1-codex: {
    input: 1.25, cached: 0.125, output: 10,
    cache: *extended, framing: gpt-5.1, image: {base: 70, tile: 140},
    limits: {max_input: 272000},
    sources: [model-page, genai-prices]}
  gpt-5.1-codex-max: {
    input: 1.25, cached: 0.125, output: 10,
    cache: *extended, framing: gpt-5.1, image: {base: 70, tile: 140},
    limits: {max_input: 272000},
    sources: [model-page], single_source: true}
  gpt-5.1-codex-mini: {
    input: 0.25, cached: 0.025, output: 2,
    cache: *extended, framing: gpt-5.1, image: {patch_factor: 1.2},
    limits: {max_input: 272000},
    sources: [genai-prices], single_source: true}
  gpt-5.1-chat-latest: {
    input: 1.25, cached: 0.125, output: 10,
    cache: *extended, framing: gpt-5.1, image: {base: 70, tile: 140},
    limits: {max_input: 128000},
    sources: [genai-prices], single_source: true}
  gpt-5-codex: {
    input: 1.25, cached: 0.125, output: 10,
    cache: *extended, framing: gpt-5, image: {base: 70, tile: 140},
    default_effort: medium, limits: {max_input: 272000},
    sources: [model-page, genai-prices]}
  gpt-5-chat-latest: {
    input: 1.25, cached: 0.125, output: 10,
    cache: *in_memory, framing: gpt-5, image: {base: 70, tile: 140},
    aliases: [gpt-5-chat],
    limits: {max_input: 128000},
    sources: [genai-prices], single_source: true}
  codex-mini-latest: {
    input: 1.50, cached: 0.375, output: 6,
    cache: *in_memory, framing: o-series, image: {patch_factor: 1.72},
    aliases: [codex-mini],
    limits: {max_input: 200000},
    sources: [genai-prices], single_source: true}
  o4-mini-deep-research: {
    input: 2, cached: 0.50, output: 8,
    cache: *in_memory, framing: o-series, image: {patch_factor: 1.72},
    note: &tool_fee "Fees for each tool call are not included.",
    limits: {max_input: 200000},
    sources: [genai-prices], single_source: true}
  o3-deep-research: {
    input: 10, cached: 2.50, output: 40,
    cache: *in_memory, framing: o-series, image: {base: 75, tile: 150},
    note: *tool_fee,
    limits: {max_input: 200000},
    sources: [genai-prices], single_source: true}
  o1-preview: {
    input: 15, cached: 7.50, output: 60,
    cache: *in_memory, framing: o-series, image: {base: 75, tile: 150},
    limits: {max_input: 128000},
    sources: [genai-prices], single_source: true}
  o1-mini: {
    input: 1.10, cached: 0.55, output: 4.40,
    cache: *in_memory, framing: o-series, image: {base: 75, tile: 150},
    limits: {max_input: 128000},
    sources: [genai-prices], single_source: true}
  gpt-4.5-preview: {
    input: 75, cached: 37.50, output: 150,
    cache: *in_memory, framing: gpt-4o, image: {base: 85, tile: 170},
    limits: {max_input: 128000},
    sources: [genai-prices, third-party]}
  computer-use-preview: {
    input: 3, cached: none, output: 12,
    cache: &no_cache {interval: 0}, framing: gpt-4o, image: {base: 85, tile: 170},
    default_effort: medium, limits: {max_input: 8192},
    sources: [genai-prices], single_source: true}
  chatgpt-4o-latest: {
    input: 5, cached: none, output: 15,
    cache: *no_cache, framing: gpt-4o, image: {base: 85, tile: 170},
    limits: {max_input: 128000},
    sources: [genai-prices], single_source: true}
  gpt-4o-search-preview: {
    input: 2.50, cached: none, output: 10,
    cache: *no_cache, framing: gpt-4o, image: {base: 85, tile: 170},
    note: *tool_fee,
    limits: {max_input: 128000},
    sources: [genai-prices], single_source: true}
  gpt-4o-mini-search-preview: {
    input: 0.15, cached: 0.075, output: 0.60,
    cache: *in_memory, framing: gpt-4o, image: {base: 2833, tile: 5667},
    note: *tool_fee,
    limits: {max_input: 128000},
    sources: [genai-prices], single_source: true}
  gpt-audio: {
    input: 2.50, cached: none, output: 10,
    cache: *no_cache, framing: gpt-4o, image: {base: 85, tile: 170},
    note: &audio "Text prices. Audio tokens cost more, but are priced as text.",
    limits: {max_input: 128000},
    sources: [third-party], single_source: true}
  gpt-audio-mini: {
    input: 0.60, cached: none, output: 2.40,
    cache: *no_cache, framing: gpt-4o, image: {base: 85, tile: 170},
    note: *audio,
    limits: {max_input: 128000},
    sources: [model-page, third-party]}
  gpt-4o-audio-preview: {
    input: 2.50, cached: none, output: 10,
    cache: *no_cache, framing: gpt-4o, image: {base: 85, tile: 170},
    note: *audio,
    limits: {max_input: 128000},
    sources: [genai-prices, third-party]}
  gpt-4o-mini-audio-preview: {
    input: 0.15, cached: none, output: 0.60,
    cache: *no_cache, framing: gpt-4o, image: {base: 85, tile: 170},
    note: *audio,
    limits: {max_input: 128000},
    sources: [model-page, genai-prices]}

  # From before prompt caching.
  gpt-4-turbo: {
    input: 10, cached: none, output: 30, tiers: {batch: 0.5},
    cache: *no_cache, framing: gpt-4o, image: {base: 85, tile: 170},
    aliases: [gpt-4-turbo-preview, gpt-4-0125-preview, gpt-4-1106-preview],
    note: &cl100k "Counts are approximate without logged usage, since the model has an older vocabulary.",
    limits: {max_input: 128000},
    sources: [genai-prices, third-party, batch-discount]}
  gpt-4-vision-preview: {
    input: 10, cached: none, output: 30, tiers: {batch: 0.5},
    cache: *no_cache, framing: gpt-4o, image: {base: 85, tile: 170},
    aliases: [gpt-4-1106-vision-preview],
    note: *cl100k,
    limits: {max_input: 128000},
    sources: [genai-prices, batch-discount], single_source: true}
  gpt-4: {
    input: 30, cached: none, output: 60, tiers: {batch: 0.5},
    cache: *no_cache, framing: gpt-4o, image: {base: 85, tile: 170},
    aliases: [gpt-4-0613, gpt-4-0314],
    note: *cl100k,
    limits: {max_input: 8192},
    sources: [genai-prices, third-party, batch-discount]}
  gpt-4-32k: {
    input: 60, cached: none, output: 120, tiers: {batch: 0.5},
    cache: *no_cache, framing: gpt-4o, image: {base: 85, tile: 170},
    aliases: [gpt-4-32k-0613, gpt-4-32k-0314],
    note: *cl100k,
    limits: {max_input: 32768},
    sources: [genai-prices, third-party, batch-discount]}
  gpt-3.5-turbo: {
    input: 0.50, cached: none, output: 1.50, tiers: {batch: 0.5},
    cache: *no_cache, framing: gpt-4o, image: {base: 85, tile: 170},
    aliases: [gpt-3.5-turbo-0125, gpt-35-turbo],
    note: *cl100k,
    limits: {max_input: 16385},
    sources: [model-page, genai-prices, batch-discount]}
  gpt-3.5-turbo-1106: {
    input: 1, cached: none, output: 2, tiers: {batch: 0.5},
    cache: *no_cache, framing: gpt-4o, image: {base: 85, tile: 170},
    note: *cl100k,
    limits: {max_input: 16385},
    sources: [genai-prices, third-party, batch-discount]}
  gpt-3.5-turbo-0613: {
    input: 1.50, cached: none, output: 2, tiers: {batch: 0.5},
    cache: *no_cache, framing: gpt-4o, image: {base: 85, tile: 170},
    aliases: [gpt-3.5-turbo-0301],
    note: *cl100k,
    limits: {max_input: 4096},
    sources: [genai-prices, third-party, batch-discount]}
  gpt-3.5-turbo-16k: {
    input: 3, cached: none, output: 4, tiers: {batch: 0.5},
    cache: *no_cache, framing: gpt-4o, image: {base: 85, tile: 170},
    aliases: [gpt-3.5-turbo-16k-0613, gpt-35-turbo-16k],
    note: *cl100k,
    limits: {max_input: 16385},
    sources: [genai-prices, third-party, batch-discount]}
