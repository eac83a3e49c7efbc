package report

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"slices"
)

// JSON writes a value as indented JSON, a piece at a time.
func JSON(w io.Writer, value any) error {
	err := json.MarshalWrite(printableWriter{w}, value, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true),
		json.Deterministic(true), json.FormatNilSliceAsNull(true), json.FormatNilMapAsNull(true))
	if err == nil {
		_, err = io.WriteString(w, "\n")
	}
	return err
}

// A printableWriter escapes what JSON leaves raw and a terminal would act on. The
// encoder writes whole tokens, so no character is split between two writes.
type printableWriter struct{ io.Writer }

func (w printableWriter) Write(p []byte) (int, error) {
	if !slices.ContainsFunc(p, func(c byte) bool { return c > '~' }) { // the encoder escapes what is below ASCII's space
		return w.Writer.Write(p)
	}
	_, err := io.WriteString(w.Writer, PrintableJSON(string(p)))
	return len(p), err
}
