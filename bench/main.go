// Command bench times cachecast beside a yardstick, a plain encoding/json decode
// of the same file on one core, and prints a Markdown table. It builds the binary
// and makes its own inputs. A missed target is marked, and is never an error.
//
//	go run ./bench                               the table of docs/performance.md
//	go run ./bench -only .                       every case
//	go run ./bench -only '^agent' -dir /tmp/b    some cases, keeping their inputs
//	go run ./bench -scale 0.1 -runs 1            a quick look; the targets are for -scale 1
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
)

const mainPackage = "github.com/cachecast/cachecast/cmd/cachecast"

type options struct {
	dir, only, binary, yardstick string
	scale                        float64
	runs                         int
	generate, bare               bool
}

func main() {
	log.SetFlags(0)
	var o options
	flag.StringVar(&o.dir, "dir", "", "keep the inputs in this `folder`, and reuse those that are there")
	flag.StringVar(&o.only, "only", "", "run the cases whose names match this `regexp`")
	flag.StringVar(&o.binary, "binary", "", "time this `file` in place of a fresh build")
	flag.StringVar(&o.yardstick, "yardstick", "", "only decode this `log` as the yardstick does")
	flag.Float64Var(&o.scale, "scale", 1, "multiply the size of the inputs")
	flag.IntVar(&o.runs, "runs", 2, "take the best of this many runs")
	flag.BoolVar(&o.generate, "generate", false, "only make the inputs, in -dir")
	flag.BoolVar(&o.bare, "bare", false, "only run the bare HTTP handler that serve is compared with")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := runAll(ctx, o)
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func runAll(ctx context.Context, o options) error {
	switch {
	case o.yardstick != "":
		return decodeLog(o.yardstick)
	case o.bare:
		return serveBare(ctx)
	case o.scale <= 0 || o.runs < 1:
		return errors.New("-scale and -runs must be above 0")
	case o.generate && o.dir == "":
		return errors.New("-generate needs -dir")
	}
	chosen, err := choose(o.only)
	if err != nil {
		return err
	}
	if o.generate {
		return makeInputs(ctx, chosen, o.dir, o.scale)
	}
	scratch, err := os.MkdirTemp("", "cachecast-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	h, err := prepare(ctx, o, scratch)
	if err != nil {
		return err
	}
	return h.table(ctx, os.Stdout, chosen)
}

// prepare builds the binary and makes the inputs. The inputs are made by a child
// process, since Linux starts a child's peak memory at its parent's.
func prepare(ctx context.Context, o options, scratch string) (*harness, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if o.dir == "" {
		o.dir = scratch
	}
	if o.binary == "" {
		o.binary = filepath.Join(scratch, "cachecast.exe")
		if _, err := execute(ctx, nil, "go", "build", "-o", o.binary, mainPackage); err != nil {
			return nil, err
		}
	}
	if _, err := os.Stat(mooncakePath); err != nil {
		log.Printf("no %s, so a new hash trace is made up to its statistics", mooncakePath)
	}
	log.Print("making the inputs in ", o.dir)
	_, err = execute(ctx, nil, self, "-generate", "-dir", o.dir, "-only", o.only, "-scale", fmt.Sprint(o.scale))
	return &harness{options: o, self: self, measured: map[string]usage{}}, err
}

// choose returns the cases whose names match a pattern, or without one the headline.
func choose(pattern string) ([]benchCase, error) {
	if pattern == "" {
		return headline, nil
	}
	only, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-only: %w", err)
	}
	var chosen []benchCase
	var names []string
	for _, c := range cases {
		names = append(names, c.name)
		if only.MatchString(c.name) {
			chosen = append(chosen, c)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("-only %q matches none of: %s", pattern, strings.Join(names, ", "))
	}
	return chosen, nil
}
