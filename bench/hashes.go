package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"
	"time"

	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/klauspost/compress/gzip"
)

// hashTrace is one hour of a block-hash trace, repeated with fresh ids an hour
// apart. Its size is in requests.
var hashTrace = &input{"hashes.jsonl", 84 * hourRequests, writeHashes}

const (
	// mooncakePath is where the public Mooncake conversation trace is looked for.
	// Without it, an hour is made up to the same statistics.
	mooncakePath = "../shared/data/traces/mooncake-conversation.jsonl.gz"
	hourRequests = 12_031
	hashedTokens = 512 // in a block
	hourMillis   = int(time.Hour / time.Millisecond)
)

type hashRow struct {
	Millis int   `json:"timestamp"`
	Input  int   `json:"input_length"`
	Output int   `json:"output_length"`
	IDs    []int `json:"hash_ids"`
}

func writeHashes(w *bufio.Writer, requests int) error {
	hour, err := readHour(mooncakePath)
	if errors.Is(err, fs.ErrNotExist) {
		hour, err = inventHour(), nil
	}
	if err != nil {
		return err
	}
	ids := 0
	for _, row := range hour {
		ids = max(ids, slices.Max(row.IDs)+1)
	}
	var line []byte
	for n := range requests {
		row, round := hour[n%len(hour)], n/len(hour)
		line = fmt.Appendf(line[:0], `{"timestamp": %d, "input_length": %d, "output_length": %d, "hash_ids": [`,
			row.Millis+round*hourMillis, row.Input, row.Output)
		for _, id := range row.IDs {
			line = append(strconv.AppendInt(line, int64(id+round*ids), 10), ", "...)
		}
		_, _ = w.Write(append(line[:len(line)-2], "]}\n"...))
	}
	return nil
}

func readHour(path string) ([]hashRow, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	var hour []hashRow
	for decoder := jsontext.NewDecoder(text); ; {
		var row hashRow
		if err := json.UnmarshalDecode(decoder, &row); errors.Is(err, io.EOF) {
			return hour, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		hour = append(hour, row)
	}
}

// inventHour makes conversations like Mooncake's: all share their first block,
// prompts have a median of 7,000 tokens and a mean of 12,000, two requests in
// five follow an earlier one after about two minutes, and times fall on 3 s ticks.
func inventHour() []hashRow {
	random := newRandom()
	logNormal := func(median, sigma float64) int { return 1 + int(median*math.Exp(sigma*random.NormFloat64())) }
	var hour []hashRow
	for nextID := 1; len(hour) < hourRequests; {
		millis, input, kept := random.IntN(hourMillis), min(hashedTokens+logNormal(5800, 1.1), 120_000), []int{0}
		for more := true; more && millis < hourMillis && len(hour) < hourRequests; more = random.Float64() < 0.41 {
			row := hashRow{millis / 3000 * 3000, input, min(logNormal(270, 0.7), 2000), slices.Clone(kept)}
			for ; len(row.IDs)*hashedTokens < input; nextID++ {
				row.IDs = append(row.IDs, nextID)
			}
			hour = append(hour, row)
			millis, input, kept = millis+logNormal(123_000, 1), input+row.Output+logNormal(100, 1.5), row.IDs[:input/hashedTokens]
		}
	}
	slices.SortStableFunc(hour, func(a, b hashRow) int { return cmp.Compare(a.Millis, b.Millis) })
	return hour
}
