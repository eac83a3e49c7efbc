package explain

// WithoutRoom makes x let each request's prompt go as soon as it has expired.
func (x *Explainer) WithoutRoom() *Explainer {
	x.memory.budget = 0
	return x
}
