package rundir

import "os"

// A Receipt is how the bridge or the edit gate tells the listener how it fared. A coding agent may carry on
// without either and still exit 0. Each receipt is a file of its own, since hooks run side by side.
type Receipt string

// The receipts.
const (
	ToolsLoaded   Receipt = "tools-loaded"   // the coding agent took the bridge's tools
	ToolsFailed   Receipt = "tools-failed"   // the bridge could not offer any; its text says why
	GateStarted   Receipt = "gate-started"   // the coding agent runs the gate's hooks
	EditUnchecked Receipt = "edit-unchecked" // an edit passed because the relay could not say whose the file is
	OnTicket      Receipt = "on-ticket"      // the run has had to do with a ticket, so its progress matters
	WorksIn       Receipt = "works-in"       // its text is the folder that the run uses, if not the listener's own
)

// Leave writes a receipt. It fails if the run is over.
func (d Dir) Leave(receipt Receipt, text string) error {
	return os.WriteFile(d.File(string(receipt)), []byte(text), 0o600)
}

// Read returns a receipt's text, and whether it was left.
func (d Dir) Read(receipt Receipt) (text string, left bool) {
	content, err := os.ReadFile(d.File(string(receipt)))
	return string(content), err == nil
}

// Has reports whether a receipt was left.
func (d Dir) Has(receipt Receipt) bool {
	_, left := d.Read(receipt)
	return left
}
