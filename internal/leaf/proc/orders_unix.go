//go:build unix

package proc

import (
	"strconv"
	"time"
)

// What passes between Run and its supervisor:
//
//	argv:      the orders
//	lifeline:  one byte asks for a polite stop; its end means that Run's process has died
//	reports:   JSON, one report when the command has started and one when its tree is gone
const (
	supervisorName = "agentchat-run"
	lifelineFD     = 3
	reportsFD      = 4
	stopRequest    = 's'
)

type orders struct {
	Budget    time.Duration
	Interrupt bool
	Lock      string
	Argv      []string
}

func (o orders) args() []string {
	return append([]string{supervisorName, o.Budget.String(), strconv.FormatBool(o.Interrupt), o.Lock}, o.Argv...)
}

func parseOrders(args []string) (orders, bool) {
	if len(args) < 5 || args[0] != supervisorName {
		return orders{}, false
	}
	budget, err := time.ParseDuration(args[1])
	return orders{Budget: budget, Interrupt: args[2] == "true", Lock: args[3], Argv: args[4:]}, err == nil
}

type report struct {
	Leader int     `json:",omitempty"`
	Error  string  `json:",omitempty"`
	Result *Result `json:",omitempty"`
}
