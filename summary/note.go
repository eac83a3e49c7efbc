package summary

import "fmt"

// A Note is a sentence about what a result assumed or left out. In JSON it is
// its text.
type Note struct {
	Text string
	// Minor says that it does not change the conclusion, so that a short report
	// may leave it out.
	Minor bool
}

// Notef returns a note that a reader must see.
func Notef(format string, args ...any) Note { return Note{Text: fmt.Sprintf(format, args...)} }

// MinorNotef returns a note that does not change the conclusion.
func MinorNotef(format string, args ...any) Note { return Note{fmt.Sprintf(format, args...), true} }

// String returns the note's text.
func (n Note) String() string { return n.Text }

// MarshalText returns the note's text.
func (n Note) MarshalText() ([]byte, error) { return []byte(n.Text), nil }

// UnmarshalText reads a note from a saved summary.
func (n *Note) UnmarshalText(text []byte) error {
	*n = Note{Text: string(text)}
	return nil
}
