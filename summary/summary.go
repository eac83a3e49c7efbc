// Package summary holds the result of a replay: plain figures that marshal to the
// JSON of `cachecast replay --format json`.
package summary

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cachecast/cachecast/internal/units"
	"github.com/cachecast/cachecast/prompt"
)

// Schema is the version of the JSON that a Summary marshals to.
const Schema = 1

// A Summary is the result of one replay. Every report is drawn from it, and it
// is what `replay --format json` prints.
type Summary struct {
	Schema int    `json:"schema"`
	Name   string `json:"name,omitempty"` // of the variant
	Figures
	CostPer       CostPer   `json:"cost_usd_per"`
	Conversations int       `json:"conversations"`
	Period        Period    `json:"period"`
	Unread        Unread    `json:"unread_writes_usd"`
	Load          Load      `json:"load"`
	Grades        Grades    `json:"grades"`
	Basis         Basis     `json:"token_basis"`
	Logged        Logged    `json:"logged"`
	Added         []Added   `json:"added,omitempty"`
	Skipped       []Skipped `json:"skipped,omitempty"`
	// Routes divides the input cost by model and route.
	Routes []Route `json:"routes,omitempty"`
	// Edits says what each what-if edit did.
	Edits []Effect `json:"edits,omitempty"`
	// By names the fields that Groups are totalled by.
	By     []string `json:"by,omitempty"`
	Groups []Group  `json:"groups,omitempty"`
	// Assumptions holds the other readings that would move this result.
	Assumptions []Assumption `json:"assumptions,omitempty"`
	// MissingTurns says that the log seems to be sampled by request, so that it
	// understates reuse and load, and supports no verdict on TTL or routing.
	MissingTurns bool   `json:"missing_turns"`
	Notes        []Note `json:"notes,omitempty"`
	// Timeline splits the period into at most 120 equal steps.
	Timeline []Step `json:"-"`
	// Unpriced are the assumptions that this replay could depend on, without figures.
	// Log.Replay prices them, and lists in Assumptions those that move the result.
	Unpriced []Assumption `json:"-"`
}

// Figures are the totals of some requests.
type Figures struct {
	Requests Requests `json:"requests"`
	Tokens   Tokens   `json:"tokens"`
	HitRatio float64  `json:"hit_ratio"` // cached tokens over input tokens
	Cost     Cost     `json:"cost_usd"`
}

// Requests counts what became of requests.
type Requests struct {
	Replayed int `json:"replayed"`
	Rejected int `json:"rejected"`
	LeftOut  int `json:"left_out"`
	// OutputUnknown counts the replayed requests whose output was not logged,
	// and so is missing from the output's tokens and cost.
	OutputUnknown int `json:"output_unknown"`

	// The rest is set only for a whole log, and is in no other figure.

	Uncounted  int `json:"uncounted"`  // in the warm-up, or outside "where"
	Duplicates int `json:"duplicates"` // calls exported twice
	Invalid    int `json:"invalid"`    // broken lines that were skipped
	Untimed    int `json:"untimed"`    // replayed at an assumed time
}

// Tokens counts tokens. Input is the sum of the four after it.
type Tokens struct {
	Input    int `json:"input"`
	Cached   int `json:"cached"`
	Write30m int `json:"write_30m"`
	Write12h int `json:"write_12h"`
	Ordinary int `json:"ordinary"`
	Output   int `json:"output"`
}

// Cost is a bill. Input is the sum of the last four.
type Cost struct {
	Input             USD `json:"input"`
	Output            USD `json:"output"`
	Total             USD `json:"total"`
	InputWithoutCache USD `json:"input_without_cache"`
	Cached            USD `json:"cached"`
	Write30m          USD `json:"write_30m"`
	Write12h          USD `json:"write_12h"`
	Ordinary          USD `json:"ordinary"`
}

// Saving returns what caching saves, which is negative if it costs more than none.
func (c Cost) Saving() USD { return c.InputWithoutCache - c.Input }

// USD is dollars, rounded from an exact total.
type USD float64

// Append writes the amount with six to twelve decimals.
func (u USD) Append(dst []byte) []byte {
	const least, most = 6, 12
	start := len(dst)
	dst = strconv.AppendFloat(dst, float64(u), 'f', -1, 64)
	if point := bytes.IndexByte(dst[start:], '.'); point < 0 || len(dst)-start-point-1 < least {
		return strconv.AppendFloat(dst[:start], float64(u), 'f', least, 64)
	} else if len(dst)-start-point-1 > most {
		return strconv.AppendFloat(dst[:start], float64(u), 'f', most, 64)
	}
	return dst
}

// MarshalJSON writes the amount as Append does.
func (u USD) MarshalJSON() ([]byte, error) { return u.Append(nil), nil }

// MarshalJSONTo is MarshalJSON without the garbage, which matters with very many groups.
func (u USD) MarshalJSONTo(enc *jsontext.Encoder) error {
	return enc.WriteValue(u.Append(enc.AvailableBuffer()))
}

// CostPer is the total cost divided up.
type CostPer struct {
	Request      USD `json:"request"`
	Conversation USD `json:"conversation"`
}

// A Period runs from the first counted arrival to the last.
type Period struct {
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
	Seconds float64   `json:"seconds"`
	// Dated is false if no time in the log has a real date.
	Dated bool `json:"dated"`
}

// Duration returns the period's length.
func (p Period) Duration() time.Duration { return p.End.Sub(p.Start) }

// Unread is what was paid for writes that no request read.
type Unread struct {
	Expired USD `json:"expired"`
	Live    USD `json:"live"` // at the end of the log, so they may yet be read
}

// Load describes the traffic's pressure on machines and rate limits.
type Load struct {
	// Machines is the most that any one group of requests spread over.
	Machines int `json:"machines"`
	// SpilledShare is the share of requests that missed their group's first machine.
	SpilledShare float64 `json:"spilled_share"`
	// The peaks are over any 60 seconds. Tokens are input and output.
	PeakRequests int `json:"peak_requests_per_minute"`
	PeakTokens   int `json:"peak_tokens_per_minute"`
}

// Grades counts replayed requests by how much of them the log kept.
type Grades struct {
	Exact     int `json:"exact"`
	Lossy     int `json:"lossy"`
	UsageOnly int `json:"usage_only"`
	// Lost names what the lossy ones lack.
	Lost []string `json:"lost,omitempty"`
}

// Basis gives the shares of input tokens by where their count came from.
type Basis struct {
	Counted   float64 `json:"counted"`
	Logged    float64 `json:"logged"`
	Estimated float64 `json:"estimated"`
}

// Logged is the usage that the log records, for the requests that have an input
// count and that no edit changed.
type Logged struct {
	Requests int `json:"requests"`
	Input    int `json:"input"`
	Cached   int `json:"cached"`
	Written  int `json:"written"`
	// Followed says that the totals start from these counts, and not from the model alone.
	Followed bool `json:"followed"`
	// Comparison covers those of them that have a cached count too. Its forecast is blind.
	Comparison
	// WritesUnknown counts compared requests that pay for writes but did not log
	// them. Their logged cost assumes that misses were written as in the forecast.
	WritesUnknown int `json:"writes_unknown"`
	// Gaps are the models, keys and labels where the costs part most.
	Gaps []Gap `json:"gaps,omitempty"`
}

// A Comparison sets logged usage beside the forecast for the same requests.
type Comparison struct {
	Compared         int     `json:"compared"`
	HitRatio         float64 `json:"hit_ratio"`
	ForecastHitRatio float64 `json:"forecast_hit_ratio"`
	InputUSD         USD     `json:"input_usd"`
	ForecastInputUSD USD     `json:"forecast_input_usd"`
	// ExactShare is the share of requests whose logged counts were all forecast exactly.
	ExactShare float64 `json:"exact_share"`
}

// Gap returns how far apart the two input costs are.
func (c Comparison) Gap() USD {
	return max(c.InputUSD-c.ForecastInputUSD, c.ForecastInputUSD-c.InputUSD)
}

// A Gap is a Comparison for the requests with one value of a field.
type Gap struct {
	Field string `json:"field"`
	Value string `json:"value"`
	Comparison
}

// Added is the part of the totals that comes from requests an edit added.
type Added struct {
	Kind string `json:"kind"` // "load", "prewarm" or "keep_alive"
	Figures
}

// Skipped counts the requests that were rejected or left out for one reason.
type Skipped struct {
	Outcome  string        `json:"outcome"` // "rejected" or "left_out"
	Reason   string        `json:"reason"`
	Requests int           `json:"requests"`
	Example  prompt.Source `json:"example"`
	// Fix names the flag that would include them, if there is one.
	Fix string `json:"fix,omitempty"`
}

// A Group is the requests that share values of the fields in Summary.By.
type Group struct {
	Values []string `json:"values"`
	Figures
	Logged Comparison `json:"logged,omitzero"`
}

// A Step is the requests that arrived in one stretch of time.
type Step struct {
	Start time.Time
	Width time.Duration
	Figures
}

// An Assumption is something that OpenAI does not publish or the log cannot
// show, and the result under its other reading.
type Assumption struct {
	Name string `json:"name"` // "leading_write", "routing" or "cold_start"
	// Reading completes "if ...".
	Reading string `json:"reading"`
	// Settings select the other reading, where any can.
	Settings map[string]string `json:"settings,omitempty"`
	HitRatio float64           `json:"hit_ratio"`
	InputUSD USD               `json:"input_usd"`
	TotalUSD USD               `json:"total_usd"`
}

// Err says why the summary holds no forecast, or is nil if it does.
func (s *Summary) Err() error {
	if s.Requests.Replayed > 0 {
		return nil
	}
	var why []string
	if n := s.Requests.Uncounted; n > 0 {
		why = append(why, units.Plural(n, "request")+" outside --where or inside --warmup")
	}
	for _, skipped := range s.Skipped[:min(len(s.Skipped), 3)] {
		why = append(why, skipped.String())
	}
	return errors.New("no request could be replayed: " + cmp.Or(strings.Join(why, "; "), "there are none"))
}

// String describes the skipped requests in one line.
func (s Skipped) String() string {
	line := fmt.Sprintf("%s %s, first at %s: %s", units.Count(s.Requests), strings.ReplaceAll(s.Outcome, "_", " "), s.Example, s.Reason)
	if s.Fix != "" {
		line += " (include with " + s.Fix + ")"
	}
	return line
}
