package store

// Approval is a request to make one change.
type Approval struct {
	Number    int64
	State     string
	Requester string
	Digest    string
	Checkout  string
	DecidedBy string
	CreatedAt Millis
	DecidedAt Millis
	ExpiresAt Millis // zero once decided
	Reason    string
	Summary   string
	Paths     Lines
	Protected Lines
	Unlocked  Lines
	Ticket    int64 // that it is for, or zero
}

const (
	approvalColumns = `number, state, requester, digest, checkout, decided_by, created_at, decided_at, due_at, reason, summary, paths, protected, unlocked,
		ticket`
	selectApproval = `SELECT ` + approvalColumns + ` FROM approvals WHERE project = $1 `
)

func (a *Approval) fields() []any {
	return []any{&a.Number, &a.State, &a.Requester, &a.Digest, &a.Checkout, &a.DecidedBy, &a.CreatedAt, &a.DecidedAt, &a.ExpiresAt,
		&a.Reason, &a.Summary, &a.Paths, &a.Protected, &a.Unlocked, &a.Ticket}
}

// Approval finds a request.
func (tx *Tx) Approval(project string, number int64) (Approval, bool) {
	return one[Approval](tx, selectApproval+`AND number = $2`, project, number)
}

// Approvals pages through requests by number. An empty state or checkout means any.
func (tx *Tx) Approvals(project, state, checkout string, after int64, limit int) []Approval {
	return overPage[Approval](tx, selectApproval+`AND number > $2 AND ($3 = '' OR state = $3) AND ($4 = '' OR checkout = $4)
		ORDER BY number LIMIT $5`, project, after, state, checkout, limit)
}

// ApprovalsOfDigest lists an agent's requests for one change, newest first.
func (tx *Tx) ApprovalsOfDigest(project, requester, digest string) []Approval {
	return all[Approval](tx, selectApproval+`AND requester = $2 AND digest = $3 ORDER BY number DESC`,
		project, requester, digest)
}

// PendingApprovalsOf lists an agent's pending requests, the first to end first.
func (tx *Tx) PendingApprovalsOf(project, requester string, limit int) []Approval {
	// The "||" keeps the planner from passing over all that the agent has ever asked for.
	return all[Approval](tx, selectApproval+`AND due_at > 0 AND requester || '' = $2 ORDER BY due_at LIMIT $3`,
		project, requester, limit)
}

// DueApprovals lists the first pending requests whose time ends by then.
func (tx *Tx) DueApprovals(project string, by Millis, limit int) []Approval {
	return all[Approval](tx, selectApproval+`AND due_at > 0 AND due_at <= $2 ORDER BY due_at LIMIT $3`, project, by, limit)
}

// SaveApproval inserts a request or writes back its outcome.
func (tx *Tx) SaveApproval(project string, a Approval) {
	tx.exec(`INSERT INTO approvals (project, `+approvalColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)
		ON CONFLICT (project, number) DO UPDATE SET state = $3, decided_by = $7, decided_at = $9, due_at = $10, reason = $11`,
		project, a.Number, a.State, a.Requester, a.Digest, a.Checkout, a.DecidedBy, a.CreatedAt, a.DecidedAt, a.ExpiresAt,
		a.Reason, a.Summary, a.Paths.text(), a.Protected.text(), a.Unlocked.text(), a.Ticket)
}

// Diff is the change that a request shows.
type Diff struct {
	Text string
	Cut  bool
}

func (d *Diff) fields() []any { return []any{&d.Text, &d.Cut} }

// ApprovalDiff reads a request's diff.
func (tx *Tx) ApprovalDiff(project string, number int64) Diff {
	diff, _ := one[Diff](tx, `SELECT diff, diff_cut FROM approvals WHERE project = $1 AND number = $2`, project, number)
	return diff
}

// SaveApprovalDiff gives a new request its diff.
func (tx *Tx) SaveApprovalDiff(project string, number int64, diff Diff) {
	tx.exec(`UPDATE approvals SET diff = $3, diff_cut = $4 WHERE project = $1 AND number = $2`,
		project, number, diff.Text, diff.Cut)
}
