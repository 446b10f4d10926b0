package api

// MaxDiff is the most bytes of diff that a request for approval carries, or that a tool gives at once.
const MaxDiff = 32 << 10

// Diff is a change as git shows it, with control characters spelled out.
type Diff struct {
	Text string `json:"diff,omitempty"`
	Cut  bool   `json:"diff_cut,omitempty"` // the change goes on past Text
}
