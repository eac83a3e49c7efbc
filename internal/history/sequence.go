package history

// A sequence is an immutable list that shares its beginning with the one that it
// was made from. Extending one costs what is added. The zero value is empty.
type sequence[T any] struct {
	last   *stretch[T]
	length int
}

// A stretch holds the elements of some sequences from an offset on. It only grows,
// so a chain without forks is one stretch.
type stretch[T any] struct {
	before   *stretch[T]
	offset   int
	elements []T
}

// extended returns s with more at its end.
func (s sequence[T]) extended(more []T) sequence[T] {
	if len(more) == 0 {
		return s
	}
	if s.last == nil || s.length < s.last.offset+len(s.last.elements) {
		s.last = &stretch[T]{before: s.last, offset: s.length}
	}
	s.last.elements = append(s.last.elements, more...)
	return sequence[T]{s.last, s.length + len(more)}
}

// copyTo fills the start of a list with s.
func (s sequence[T]) copyTo(list []T) {
	end := s.length
	for at := s.last; at != nil; at = at.before {
		copy(list[at.offset:end], at.elements)
		end = at.offset
	}
}
