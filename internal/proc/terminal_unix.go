//go:build unix

package proc

// AtTerminals lists the live processes of a program that have a controlling terminal.
func AtTerminals(name string) (found []Info) {
	for _, row := range processTable() {
		if !row.hasTerminal {
			continue
		}
		if p, live := Find(row.pid); live && p.Name == name {
			found = append(found, p)
		}
	}
	return found
}
