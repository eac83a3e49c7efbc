package edit

import "slices"

// Candidates returns the edits that are worth pricing on some traffic, whatever its misses.
// Those in keeps give the model no less than the log's clients do. Those in trims do
// give it less, and each kind's mildest comes first.
func Candidates(c Contexts) (keeps, trims []Edit) {
	others := slices.DeleteFunc(All(), func(d *Definition) bool { return d == compactEdit })
	for _, d := range slices.Insert(others, 0, compactEdit) { // the usual way to send less leads
		if d.candidates == nil {
			continue
		}
		same, less := d.candidates(c)
		for _, e := range same {
			keeps = append(keeps, d.of(e))
		}
		for _, e := range less {
			trims = append(trims, d.of(e))
		}
	}
	return keeps, trims
}

// always gives candidates that do not depend on the traffic.
func always(values ...editor) func(Contexts) (keeps, trims []editor) {
	return func(Contexts) (_, _ []editor) { return values, nil }
}

// below returns the first n of some falling settings that are well under a size.
func below(size, n int, settings ...int) []int {
	settings = slices.DeleteFunc(settings, func(s int) bool { return 10*s > 9*size })
	return settings[:min(len(settings), n)]
}
