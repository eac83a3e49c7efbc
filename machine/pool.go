package machine

// A pool numbers values, so that a node can refer to one without a pointer.
type pool[T any] struct {
	all  []T
	free []int32
}

func (p *pool[T]) add(value T) int32 {
	if last := len(p.free) - 1; last >= 0 {
		number := p.free[last]
		p.all[number], p.free = value, p.free[:last]
		return number
	}
	p.all = append(p.all, value)
	return int32(len(p.all) - 1)
}

func (p *pool[T]) remove(number int32) {
	var none T
	p.all[number], p.free = none, append(p.free, number)
}
