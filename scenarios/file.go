package scenarios

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cachecast/cachecast/internal/run"
	"github.com/cachecast/cachecast/internal/settingsfile"
	"github.com/cachecast/cachecast/internal/strictyaml"
	"github.com/cachecast/cachecast/internal/textfile"
	"github.com/cachecast/cachecast/internal/workload"
	"github.com/cachecast/cachecast/replay"
)

// version is that of the file format. A file without one has the first.
const version = 1

// Limits on a file, far above real use.
const (
	maxSeeds    = 1000
	maxVariants = 100
)

// workloadKey, in a variant, changes the traffic instead of a setting.
const workloadKey = "workload"

// file is the top level of a scenario file.
type file struct {
	Version     int                  `yaml:"version"`
	Name        string               `yaml:"name"`
	Description string               `yaml:"description"`
	Traffic     traffic              `yaml:"traffic"`
	Settings    settingsfile.Mapping `yaml:"settings"`
	Variants    *strictyaml.Node     `yaml:"variants"`
	Allow       Allowances           `yaml:"allow"`
	Assert      *strictyaml.Node     `yaml:"assert"`
}

type traffic struct {
	Logs     *strictyaml.Node `yaml:"logs"`
	Workload *workload.Spec   `yaml:"workload"`
	Seeds    *strictyaml.Node `yaml:"seeds"`
}

// Load reads and validates a scenario file.
func Load(path string) (*Scenario, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

// Parse is like [Load] for a file's text. The paths in it are relative to path.
func Parse(path string, data []byte) (*Scenario, error) {
	root, err := strictyaml.Parse(path, data)
	if err != nil {
		return nil, err
	}
	// A later version's keys would otherwise be called misspellings.
	if n := root.Get("version"); n != nil && n.Text != fmt.Sprint(version) {
		return nil, n.Invalid(fmt.Sprintf("%d, or a newer cachecast", version))
	}
	var f file
	if err := root.Decode(&f); err != nil {
		return nil, err
	}
	s := &Scenario{
		Name:        cmp.Or(f.Name, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))),
		Description: strings.Join(strings.Fields(f.Description), " "),
		Settings:    replay.Settings(f.Settings), Allow: f.Allow, path: path,
		nodes: nodes{root: root, traffic: root.Get("traffic"), settings: root.Get("settings"), assertions: items(f.Assert)},
	}
	if err := s.readTraffic(f.Traffic); err != nil {
		return nil, err
	}
	if err := s.readVariants(f.Variants); err != nil {
		return nil, err
	}
	s.Assert, err = decodeEach[string](s.nodes.assertions)
	if err != nil {
		return nil, err
	}
	if err := s.Validate(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Scenario) readTraffic(t traffic) (err error) {
	switch logs := items(t.Logs); {
	case (len(logs) == 0) == (t.Workload == nil):
		return cmp.Or(s.nodes.traffic, s.nodes.root).Errorf("want traffic with either logs or a workload")
	case t.Workload != nil:
		s.workloads = map[string]*workload.Spec{run.Baseline: t.Workload}
		s.seeds, err = readSeeds(t.Seeds)
	case t.Seeds != nil:
		return t.Seeds.Errorf("seeds need a workload; a log is the same every time")
	default:
		s.Logs, err = decodeEach[string](logs)
		for i, path := range s.Logs {
			if path == "" || path == "-" {
				return logs[i].Invalid("a file or folder")
			} else if !filepath.IsAbs(path) {
				s.Logs[i] = filepath.Join(filepath.Dir(s.path), path)
			}
		}
	}
	return err
}

// readSeeds reads a list of seeds, or a number N for those from 1 to N.
func readSeeds(n *strictyaml.Node) ([]uint64, error) {
	if n == nil {
		return nil, nil
	}
	seeds, err := decodeEach[uint64](items(n))
	if err == nil && n.Kind == strictyaml.Scalar {
		seeds = make([]uint64, min(seeds[0], maxSeeds+1))
		for i := range seeds {
			seeds[i] = uint64(i + 1)
		}
	}
	if err != nil || len(seeds) == 0 || len(seeds) > maxSeeds {
		return nil, n.Invalid(fmt.Sprintf("how many, from 1 to %d, or a list of them", maxSeeds))
	}
	if len(slices.Compact(slices.Sorted(slices.Values(seeds)))) < len(seeds) {
		return nil, n.Errorf("a seed is listed twice")
	}
	return seeds, nil
}

func (s *Scenario) readVariants(n *strictyaml.Node) error {
	if n == nil {
		return nil
	}
	if err := n.Want(strictyaml.Mapping); err != nil {
		return err
	}
	if len(n.Pairs) > maxVariants {
		return n.Errorf("a scenario may have at most %d variants", maxVariants)
	}
	s.nodes.variants = n.Pairs
	for _, pair := range n.Pairs {
		parts := items(pair.Value)
		if len(parts) == 0 {
			return pair.Value.Invalid("settings, such as {ttl: 12h}")
		}
		first, err := s.takeWorkload(pair.Key.Text, parts[0])
		if err != nil {
			return err
		}
		settings, err := decodeEach[settingsfile.Mapping](slices.Concat([]*strictyaml.Node{first}, parts[1:]))
		if err != nil {
			return err
		}
		v := replay.Variant{Name: pair.Key.Text, Settings: replay.Settings(settings[0])}
		for _, part := range settings[1:] {
			v.Parts = append(v.Parts, replay.Settings(part))
		}
		s.Variants = append(s.Variants, v)
	}
	return nil
}

// takeWorkload reads a variant's changes to the workload, and returns the rest of its mapping.
func (s *Scenario) takeWorkload(variant string, n *strictyaml.Node) (*strictyaml.Node, error) {
	changes := n.Get(workloadKey)
	if changes == nil {
		return n, nil
	}
	if s.workloads == nil {
		return nil, changes.Errorf("the traffic is logs, so a variant has no workload to change")
	}
	spec, rest := *s.workloads[run.Baseline], *n
	s.workloads[variant] = &spec
	rest.Pairs = slices.DeleteFunc(slices.Clone(n.Pairs), func(p strictyaml.Pair) bool { return p.Key.Text == workloadKey })
	return &rest, changes.Decode(&spec)
}

// items returns the items of a list. One value stands for a list of it.
func items(n *strictyaml.Node) []*strictyaml.Node {
	switch {
	case n == nil || n.Kind == strictyaml.Null:
		return nil
	case n.Kind == strictyaml.List:
		return n.Items
	}
	return []*strictyaml.Node{n}
}

func decodeEach[T any](list []*strictyaml.Node) (values []T, err error) {
	err = (&strictyaml.Node{Kind: strictyaml.List, Items: list}).Decode(&values)
	return values, err
}
