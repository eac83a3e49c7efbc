package prompt

// Luck is how a request's bill differed from what the model expected of the
// request as logged. Every what-if carries the difference over. The zero value is none.
type Luck struct {
	// Billed says that the log has the request's input and cached counts.
	Billed bool
	// NoWrites says that writes were expected and none was billed, as on a ChatGPT plan.
	NoWrites bool
	// Recurs says that the conversation's previous request also read far less than
	// expected: its client, and not OpenAI, is the likely cause.
	Recurs bool
	// ExpectedRead and BilledRead are cached tokens, by the model and by the log.
	ExpectedRead, BilledRead int32
	// LookedUp is the position of the request's last lookup, or 0.
	LookedUp int32
	// Extra30m and Extra12h are the billed writes, less those that the model
	// would make after the billed read.
	Extra30m, Extra12h int32
}
