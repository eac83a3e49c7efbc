package scenarios_test

import (
	"context"
	"fmt"
	"log"

	"github.com/cachecast/cachecast/replay"
	"github.com/cachecast/cachecast/scenarios"
)

// A program can check a log without a scenario file, such as in its own tests.
func Example() {
	s := scenarios.Scenario{
		Logs: []string{"../examples/support.jsonl"},
		Variants: []replay.Variant{
			{Name: "fixed", Settings: replay.Settings{"move_to_end": `Current time: \S+`, "breakpoints": "leading"}},
		},
		Assert: []string{"baseline.hit_ratio >= 0.9", "fixed.hit_ratio >= 0.9"},
	}
	result, err := s.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range result.Checks {
		fmt.Println(c.Assertion, "is", c.Passed)
	}
	// Output:
	// baseline.hit_ratio >= 0.9 is false
	// fixed.hit_ratio >= 0.9 is true
}

func ExampleParse() {
	s, err := scenarios.Parse("cache.yaml", []byte(`
traffic:
  workload: {requests: 10, system: 2000, breakpoint: system}
assert:
  - baseline.tokens.cached == 9 * 2003
`))
	if err != nil {
		log.Fatal(err)
	}
	result, err := s.Run(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Passed, result.Checks[0].Actual)
	// Output: true 18027 == 18027
}
