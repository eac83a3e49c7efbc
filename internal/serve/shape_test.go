package serve_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

// misfits lists where JSON parts from the SDK's type T. The SDK's own decoder
// forgives members that are missing, unknown or of the wrong kind.
func misfits[T any](data string) []string {
	if !jsontext.Value(data).IsValid() {
		return []string{"invalid JSON"}
	}
	var s shaper
	s.check("$", reflect.TypeFor[T](), gjson.Parse(data))
	return s.faults
}

type shaper struct{ faults []string }

func (s *shaper) want(ok bool, path, what string) bool {
	if !ok {
		s.faults = append(s.faults, path+": want "+what)
	}
	return ok
}

func (s *shaper) check(path string, t reflect.Type, v gjson.Result) {
	_, tagged := t.MethodByName("AsAny")
	switch kind := t.Kind(); {
	case v.Type == gjson.Null, kind == reflect.Map, kind == reflect.Interface:
	case tagged:
		union := reflect.New(t)
		err := json.Unmarshal([]byte(v.Raw), union.Interface())
		if variant := union.MethodByName("AsAny").Call(nil)[0]; s.want(err == nil && !variant.IsNil(), path, "a known type") {
			s.check(path, variant.Elem().Type(), v)
		}
	case strings.HasSuffix(t.Name(), "Union"): // untagged, and only ever an echo of the request
	case kind == reflect.Struct:
		s.object(path, t, v)
	case kind == reflect.Slice:
		if s.want(v.IsArray(), path, "an array") {
			for i, element := range v.Array() {
				s.check(fmt.Sprintf("%s[%d]", path, i), t.Elem(), element)
			}
		}
	default:
		s.want(json.Unmarshal([]byte(v.Raw), reflect.New(t).Interface()) == nil, path, kind.String())
	}
}

func (s *shaper) object(path string, t reflect.Type, v gjson.Result) {
	members := v.Map()
	s.want(v.IsObject(), path, "an object")
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		member, present := members[name]
		delete(members, name)
		if constant := field.Tag.Get("default"); strings.HasSuffix(field.Type.PkgPath(), "/constant") {
			s.want(member.Str == constant, path+"."+name, constant)
		} else if present {
			s.check(path+"."+name, field.Type, member)
		} else {
			s.want(field.Tag.Get("api") != "required", path+"."+name, "a value")
		}
	}
	for name := range members {
		s.want(false, path+"."+name, "no such member")
	}
}

// replyMisfits checks a whole reply, which may be a stream, by where it came from.
func replyMisfits(path string, status int, body string) (faults []string) {
	chat := strings.HasSuffix(path, "/completions")
	switch {
	case status >= 400:
		return misfits[struct {
			Error openai.Error `json:"error" api:"required"`
		}](body)
	case path == "/v1/models":
		return misfits[[]openai.Model](gjson.Get(body, "data").Raw)
	case strings.HasPrefix(path, "/v1/models/"):
		return misfits[openai.Model](body)
	case !chat && path != "/v1/responses":
		return nil
	case chat && body[0] == '{':
		return misfits[openai.ChatCompletion](body)
	case body[0] == '{':
		return misfits[responses.Response](body)
	}
	for i, event := range strings.Split(strings.TrimSuffix(body, "\n\n"), "\n\n") {
		head, data, _ := strings.Cut(event, "data: ")
		if strings.ContainsAny(data, "\r\n") {
			faults = append(faults, "an event's data is not one line")
		}
		if !chat {
			faults = append(faults, misfits[responses.ResponseStreamEventUnion](data)...)
			if head != "event: "+gjson.Get(data, "type").Str+"\n" || gjson.Get(data, "sequence_number").Int() != int64(i) {
				faults = append(faults, "an event is misnamed or misnumbered")
			}
		} else if data != "[DONE]" {
			faults = append(faults, misfits[openai.ChatCompletionChunk](data)...)
		}
	}
	return faults
}

func TestTheShapeCheckFindsEachKindOfFault(t *testing.T) {
	assert.Equal(t, []string{"$.id: want string", "$.object: want model", "$.owned_by: want a value", "$.colour: want no such member"},
		misfits[openai.Model](`{"id":1,"created":0,"object":"list","colour":"red"}`))
	assert.Equal(t, []string{"$: want a known type"}, misfits[responses.ResponseStreamEventUnion](`{"type":"response.begun"}`))
}
