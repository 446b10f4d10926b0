package rundir

import (
	"encoding/json"
	"os"

	"github.com/agentchat-go/agentchat/api"
)

// Record is what a run's own processes are told in its folder.
type Record struct {
	ID        api.ID `json:"id"`
	MessageID api.ID `json:"message_id"` // that woke it, if one did
	Serving
}

// Serving is what a Record says of the listener.
type Serving struct {
	Holder api.ID       `json:"holder"` // its name in an api.Lease
	Peers  []api.Handle `json:"peers"`  // its --from
	// Cancelled are the conversations that wait for a new message, because their run was cancelled.
	Cancelled []api.ID `json:"cancelled,omitempty"`
}

// RecordFile returns the path of the Record. The listener keeps more in it, for the next one if it is killed.
func (d Dir) RecordFile() string { return d.File("run.json") }

// Record returns zero if the run is over.
func (d Dir) Record() (record Record) {
	text, _ := os.ReadFile(d.RecordFile())
	_ = json.Unmarshal(text, &record)
	return record
}
