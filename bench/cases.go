package main

import "slices"

// A benchCase is one row of the table: a command on an input, and its targets.
type benchCase struct {
	name  string
	input *input
	args  []string // the command and its flags; the input's path is added
	stdin bool     // pipe the input in
	// endpoint, if set, is where the input's lines are posted to the serve command.
	endpoint string

	// versus names the case to compare with, in place of the yardstick.
	versus string
	// Targets; 0 is none.
	speed   float64 // at least this many times the yardstick's
	time    float64 // at most this many times that of versus
	memory  float64 // likewise
	seconds float64 // at most
	mib     float64 // of peak memory, at most
}

// headline is the table of docs/performance.md, which runs unless -only chooses otherwise.
var headline = []benchCase{
	{name: "agent-1gb", input: largeAgentLog, args: replayWith(), speed: 20},
	{name: "service", input: serviceLog, args: replayWith(), speed: 1.5, mib: 400},
	{name: "short", input: shortRequests, args: replayWith(), speed: 1.5},
	{name: "hashes-affinity", input: hashTrace, args: affinity, speed: 4},
	{name: "hashes-ideal", input: hashTrace, args: replayWith("--model", model, "--rules", "ideal"), speed: 4},
	{name: "unique", input: uniqueLog, args: replayWith(), speed: 1.2},
	{name: "non-latin", input: nonLatin, args: replayWith(), speed: 1},

	{name: "10x-service", input: serviceLog.tenfold(), args: replayWith(), versus: "service", time: 12},
	{name: "10x-chain", input: oneChain, args: replayWith(), versus: "chain-tenth", time: 12},
	{name: "10x-chain-explain", input: oneChain, args: explain, versus: "chain-tenth-explain", time: 12},
	{name: "10x-chain-advise", input: oneChain, args: advise, versus: "chain-tenth-advise", time: 12},

	{name: "explain", input: agentLog, args: explain, versus: "agent", time: 3},
	{name: "advise", input: agentLog, args: advise, versus: "agent", time: 20},
	{name: "eight-thresholds", input: agentLog, args: eightThresholds, versus: "agent", time: 3},
	{name: "tools-advise", input: pickedTools, args: advise, versus: "tools", mib: 250},
	{name: "groups", input: shortRequests, args: byConversation("json"), versus: "short", mib: 300},
	{name: "groups-html", input: shortRequests, args: byConversation("html"), versus: "short", mib: 300},
}

var cases = slices.Concat(headline, []benchCase{
	{name: "agent", input: agentLog, args: replayWith(), speed: 10},
	{name: "agent-older", input: olderAgentLog, args: replayWith(), speed: 8},
	{name: "ten-lines", input: tenLines, args: replayWith(), seconds: 0.1, mib: 100},

	{name: "forecast", input: agentLog, args: []string{"forecast"}, versus: "agent", time: 20},
	{name: "eight-variants", input: agentLog, args: eightVariants, versus: "agent", time: 2},
	{name: "html", input: agentLog, args: replayWith("--format", "html"), versus: "agent"},
	{name: "check", input: agentLog, args: []string{"check", "--assert", "baseline.hit_ratio >= 0.5"}, versus: "agent"},
	{name: "redact", input: agentLog, args: []string{"redact"}, versus: "agent"},
	{name: "generate", input: agentWorkload, args: []string{"generate", "--workload"}, versus: "agent"},

	{name: "service-older", input: olderServiceLog, args: replayWith()},
	{name: "service-blind", input: serviceLog, args: replayWith("--logged", "ignore")},
	{name: "service-follow", input: serviceLog, args: replayWith(), versus: "service-blind", time: 1.3},
	{name: "tools", input: pickedTools, args: replayWith()},
	{name: "tools-union", input: pickedTools, args: replayWith("--tools", "union"), versus: "tools", mib: 250},
	{name: "groups-text", input: shortRequests, args: byConversation("text"), versus: "short", mib: 300},
	{name: "groups-csv", input: shortRequests, args: byConversation("csv"), versus: "short", mib: 300},
	{name: "groups-markdown", input: shortRequests, args: byConversation("markdown"), versus: "short", mib: 300},

	{name: "long-conversations", input: longConversations, args: replayWith()},
	{name: "large-tools", input: largeTools, args: replayWith()},
	{name: "long-chains", input: longChains, args: replayWith()},
	{name: "images", input: images, args: replayWith()},
	{name: "keys", input: manyKeys, args: replayWith()},
	{name: "hot-prefix", input: hotPrefix, args: replayWith()},
	{name: "12h-entries", input: lastingEntries, args: replayWith()},

	{name: "chain-tenth", input: oneChain.tenth(), args: replayWith()},
	{name: "chain-tenth-explain", input: oneChain.tenth(), args: explain},
	{name: "chain-tenth-advise", input: oneChain.tenth(), args: advise},
	{name: "agent-tenth", input: tenthAgentLog, args: replayWith()},
	{name: "hashes-tenth", input: hashTrace.tenth(), args: affinity},
	{name: "keys-tenth", input: manyKeys.tenth(), args: replayWith()},
	{name: "hot-prefix-tenth", input: hotPrefix.tenth(), args: replayWith()},
	{name: "documents-tenth", input: documents.tenth(), args: moveDates},
	{name: "10x-bytes", input: largeAgentLog, args: replayWith(), versus: "agent-tenth", time: 12, memory: 1.5},
	{name: "10x-requests", input: hashTrace, args: affinity, versus: "hashes-tenth", time: 12, memory: 1.5},
	{name: "10x-keys", input: manyKeys, args: replayWith(), versus: "keys-tenth", time: 12},
	{name: "10x-machines", input: hotPrefix, args: replayWith(), versus: "hot-prefix-tenth", time: 12},
	{name: "10x-documents", input: documents, args: moveDates, versus: "documents-tenth", time: 12, memory: 1.5},

	{name: "gzip", input: gzipped(tenthAgentLog), args: replayWith(), versus: "agent-tenth"},
	{name: "zstd", input: zstandard(tenthAgentLog), args: replayWith(), versus: "agent-tenth"},
	{name: "stdin", input: tenthAgentLog, args: replayWith(), stdin: true, versus: "agent-tenth"},
	{name: "newest-first", input: reordered(tenthAgentLog, "newest-first", slices.Reverse), args: replayWith(), versus: "agent-tenth"},
	{name: "shuffled", input: reordered(tenthAgentLog, "shuffled", shuffle), args: replayWith(), versus: "agent-tenth"},

	{name: "output-json", input: shortRequests, args: replayWith("--format", "json"), versus: "short"},
	{name: "output-jsonl", input: shortRequests, args: replayWith("--format", "jsonl"), versus: "short"},
	{name: "output-csv", input: shortRequests, args: replayWith("--format", "csv"), versus: "short"},
	{name: "output-markdown", input: shortRequests, args: replayWith("--format", "markdown"), versus: "short"},
}, formatCases, serveCases)

var (
	affinity        = replayWith("--model", model, "--routing", "affinity")
	moveDates       = replayWith("--move-to-end", `Today is \S+`) // which keeps the prompts' text
	explain         = []string{"explain"}
	advise          = []string{"advise"}
	eightThresholds = []string{"compare", "--sweep", "compact_at=10k,15k,20k,25k,30k,35k,40k,50k"}
	eightVariants   = []string{
		"compare", "--try", "ttl=12h", "--try", "mode=explicit,breakpoints=leading+last",
		"--try", "breakpoints=tool_results", "--try", "breakpoints=leading@12h", "--try", "key=conversation",
		"--try", "key=shards:4", "--try", "tier=flex", "--try", "routing=single",
	}
)

func replayWith(flags ...string) []string { return append([]string{"replay"}, flags...) }

func byConversation(format string) []string {
	return replayWith("--by", "conversation", "--format", format)
}

// base returns the case that c is compared with, if it is not the yardstick.
func (c benchCase) base() (benchCase, bool) {
	i := slices.IndexFunc(cases, func(other benchCase) bool { return other.name == c.versus })
	if i < 0 {
		return benchCase{}, false
	}
	return cases[i], true
}
