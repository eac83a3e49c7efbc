package history

func (h *Resolver) SetLimit(n int) { h.limit = n }
