package serve

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"

	"github.com/cachecast/cachecast/internal/rawjson"
)

// A refusal is an error in the API's terms. Its message never quotes a prompt.
type refusal struct {
	status               int
	message, param, code string
}

// leadingParameter matches the path that opens a message about one parameter.
var leadingParameter = regexp.MustCompile(`^(prompt_cache_\w+|input|messages|tools)[\w.\[\]]*`)

// badRequest returns a 400.
func badRequest(format string, args ...any) *refusal {
	message := fmt.Sprintf(format, args...)
	return &refusal{status: http.StatusBadRequest, message: message, param: leadingParameter.FindString(message)}
}

// malformed returns the 400 for a body that the parser gave up on.
func malformed(err error) *refusal {
	r := badRequest("%v", err)
	if bad, ok := errors.AsType[*rawjson.ValueError](err); ok {
		r.param = bad.Path
	}
	return r
}

// cutOff is for a client that went away or stalled. It has made no request.
var cutOff = badRequest("the body did not arrive whole")

var notAnObject = badRequest("the body must be a JSON object, in UTF-8 and not compressed")

func missing(parameter string) *refusal {
	return &refusal{http.StatusBadRequest, parameter + " is missing or empty", parameter, "missing_required_parameter"}
}

// body returns the refusal as the API's error object.
func (r *refusal) body() []byte {
	kind := "invalid_request_error"
	if r.status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return fmt.Appendf(nil, `{"error":{"message":%s,"type":"%s","param":%s,"code":%s}}`,
		quote(r.message), kind, quoteOrNull(r.param), quoteOrNull(r.code))
}

func (r *refusal) send(w http.ResponseWriter) {
	w.Header().Set("X-Should-Retry", "false") // the SDKs obey it, and no refusal here is transient
	sendJSON(w, r.status, r.body())
}
