package summary

import "github.com/cachecast/cachecast/prompt"

// A Route is the requests to one model that have one value of the label "route".
// It is what a regression gate compares with its like.
type Route struct {
	Model string `json:"model"`
	Label string `json:"route,omitempty"`
	// Served counts the requests that answer a caller. Those that only warm the
	// cache, or that an edit adds for the sake of others, are a cost of these.
	Served   int `json:"served"`
	InputUSD USD `json:"input_usd"`
}

// InputPerRequest returns the input cost of each served request.
func (r Route) InputPerRequest() USD { return r.InputUSD / USD(max(1, r.Served)) }

// Whole returns all the traffic as one route without a name.
func (s *Summary) Whole() Route {
	whole := Route{InputUSD: s.Cost.Input}
	for _, route := range s.Routes {
		whole.Served += route.Served
	}
	if len(s.Routes) > 0 {
		return whole
	}
	// A summary that was saved without routes still says what edits added.
	whole.Served = s.Requests.Replayed
	for _, added := range s.Added {
		if added.Kind != prompt.FromLoad.String() {
			whole.Served -= added.Requests.Replayed
		}
	}
	return whole
}
