package format

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/cachecast/cachecast/internal/jsontree"
	"github.com/cachecast/cachecast/internal/rawjson"
	"github.com/cachecast/cachecast/prompt"
	"github.com/cachecast/cachecast/ttl"
)

// Why a row of another tool's export is skipped.
const (
	notAPrompt = "not calls to Responses or Chat Completions"
	gatewayHit = "answered from the gateway's response cache"
)

// setTimes sets when r arrived, ended and gave its first token. Any may be nil.
func setTimes(r *prompt.Request, start, end, firstToken *node) (err error) {
	if err := setTime(r, nil, start.JSON()); err != nil {
		return fmt.Errorf("%s: %w", start.Key, err)
	}
	r.End, err = laterTime(r, end)
	if err != nil {
		return err
	}
	r.FirstToken, err = laterTime(r, firstToken)
	return err
}

// laterTime reads a time that follows r's arrival. It returns 0 for one that
// does not, as tools write the epoch for a call that never ended.
func laterTime(r *prompt.Request, v *node) (ttl.Time, error) {
	t, err := parseTime(v.JSON())
	switch {
	case err != nil && !errors.Is(err, errTimeRange):
		return 0, fmt.Errorf("%s: %w", v.Key, err)
	case r.Time == 0 || t < r.Time:
		return 0, nil
	}
	return t, nil
}

// elapsed returns the time d after r's arrival, or 0 if either is unknown.
func elapsed(r *prompt.Request, d time.Duration) ttl.Time {
	if r.Time == 0 || d <= 0 {
		return 0
	}
	return r.Time.Add(d)
}

// describeFailure words a failure. Only a status code is repeated, since an
// error's message may quote the prompt or a key.
func describeFailure(code *node) string {
	if status := code.Number(); status >= 400 && status < 600 {
		return "status " + strconv.Itoa(int(status))
	}
	return "error"
}

// endpoint returns the API that a URL or path belongs to, if it is one of the two.
func endpoint(url string) (api prompt.API, ok bool) {
	path, _, _ := strings.Cut(url, "?")
	path = strings.TrimSuffix(path, "/")
	if strings.HasSuffix(path, "chat/completions") {
		return prompt.Chat, true
	}
	return prompt.Responses, strings.HasSuffix(strings.TrimSuffix(path, "/compact"), "/responses")
}

// regionalHost matches the address of an endpoint with data residency.
var regionalHost = regexp.MustCompile(`^(?:\w+://)?(?:mtls-)?([a-z]{2})\.api\.openai\.com\b`)

// regionOf returns the region that a URL names, or "".
func regionOf(url string) string {
	if !strings.Contains(url, ".api.openai.com") {
		return ""
	}
	if m := regionalHost.FindStringSubmatch(url); m != nil {
		return m[1]
	}
	return ""
}

// setTags gives r one label that lists the tags.
func setTags(r *prompt.Request, tags *node) {
	var names []string
	for _, tag := range tags.List() {
		if name := tag.Text(); name != "" && !strings.HasPrefix(name, "User-Agent: ") { // LiteLLM's own
			names = append(names, name)
		}
	}
	slices.Sort(names)
	r.SetLabel("tags", strings.Join(names, "+"))
}

// setLabels makes labels of an object that users fill as they like, but for
// members whose name or value suggests a credential.
func setLabels(out *Sink, r *prompt.Request, from *node) {
	const most, longest = 32, 128 // labels; bytes in a name or a value
	if out.secretNames == nil {
		out.secretNames = map[string]bool{}
	}
	members := from.List()
	for i := range members[:min(len(members), most)] {
		m := &members[i]
		if len(m.Key) == 0 || len(m.Key) > longest || len(m.Raw) > longest {
			continue
		}
		name, value := strings.ToValidUTF8(string(m.Key), "\uFFFD"), m.Text()
		secret, seen := out.secretNames[name]
		if !seen {
			secret = isSecretName(name)
		}
		if !seen && len(out.secretNames) < maxLabels {
			out.secretNames[name] = secret
		}
		if !secret && !strings.HasPrefix(value, "sk-") && !strings.HasPrefix(value, "Bearer ") {
			r.SetLabel(name, value)
		}
	}
}

var (
	// secretName matches whole words, so that author and max_tokens pass.
	secretName = regexp.MustCompile(`(?i)(^|[^a-z])(o?auth|jwt|(api|access|private)?keys?)($|[^a-z])|` +
		`authori[sz]ation|cookie|credential|passw|secret($|[^a])|token($|[^a-z])`)
	wordStart = regexp.MustCompile(`([a-z])([A-Z])`)
)

func isSecretName(name string) bool {
	return secretName.MatchString(wordStart.ReplaceAllString(name, "$1 $2"))
}

// recordNode returns the record being decoded, or what is wrong with its JSON.
func (s *Sink) recordNode(depth int) (*node, error) {
	if s.record.tree != nil {
		return s.record.tree, nil
	}
	root, n, err := jsontree.Read(s.record.Data, depth)
	return root, cmp.Or(err, rawjson.End(s.record.Data[n:]))
}

// eachRow calls read for a record that is one row, or for each row of a page
// from a tool's API, which holds them under "data".
func eachRow(out *Sink, read func(r *prompt.Request, row *node) error) error {
	root, err := out.recordNode(1)
	if err != nil {
		return err
	}
	page := root.Get("data")
	if page.Kind() != rawjson.KindArray {
		return read(out.begin(0), root)
	}
	return eachElement(out, page, 1, func(offset int, row *node) error { return read(out.begin(offset), row) })
}

// eachElement calls read for each element of an array that lies in the record, with
// depth levels of its tree found at once.
func eachElement(out *Sink, array *node, depth int, read func(offset int, row *node) error) error {
	_, err := rawjson.Array(array.JSON(), func(rest []byte) (int, error) { return out.readRow(rest, depth, read) })
	return err
}

// readRow calls read with the value at the start of data, which is a part of the
// record, and returns its length. An error from read fails that row alone.
func (s *Sink) readRow(data []byte, depth int, read func(offset int, row *node) error) (int, error) {
	offset := s.offsetOf(data)
	row, n, err := jsontree.Read(data, depth)
	if err == nil {
		err = read(offset, row)
	}
	if err != nil {
		s.Fail(s.source(offset), err)
	}
	return n, nil
}

// firstRow returns the row that eachRow would read first. It returns nothing for
// a row with a "request", which is an envelope whatever else it has.
func firstRow(record gjson.Result) gjson.Result {
	if page := record.Get("data"); page.IsArray() {
		record = page.Get("0")
	}
	if hasAny(record, "request") {
		return gjson.Result{}
	}
	return record
}

// hasAny reports whether an object has something at one of the paths.
func hasAny(record gjson.Result, paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return record.Get(path).Exists() })
}
