package store

// These queries answer for many agents at once what others answer for one.

// byKey groups the rows of a query whose first column is a handle or an id, and whose others are T's.
func byKey[T any, P record[T]](tx *Tx, query string, args ...any) map[string][]T {
	found := map[string][]T{}
	tx.each(func(r row) error {
		var agent string
		var item T
		err := r.Scan(append([]any{&agent}, P(&item).fields()...)...)
		found[agent] = append(found[agent], item)
		return err
	}, query, args...)
	return found
}

// oneByKey is byKey with only the first row of each.
func oneByKey[T any, P record[T]](tx *Tx, query string, args ...any) map[string]T {
	found := map[string]T{}
	for agent, items := range byKey[T, P](tx, query, args...) {
		found[agent] = items[0]
	}
	return found
}

// SocketsByAgent lists every socket.
func (tx *Tx) SocketsByAgent() map[string][]Socket {
	return byKey[Socket](tx, `SELECT agent, id, agent, node, instance_id FROM sockets`)
}

// ActivitiesByAgent lists what every session is doing.
func (tx *Tx) ActivitiesByAgent(now Millis) map[string][]string {
	found := map[string][]string{}
	tx.each(func(r row) error {
		var agent, activity string
		err := r.Scan(&agent, &activity)
		found[agent] = append(found[agent], activity)
		return err
	}, `SELECT agent, activity FROM activities WHERE`+standing, now)
	return found
}

// NewestReports finds each agent's newest listener report, if that is from after a time.
func (tx *Tx) NewestReports(since Millis) map[string]ListenerReport {
	return oneByKey[ListenerReport](tx, `SELECT agent, instance_id, state, reason_kind, state_since, reported_at
		FROM listener_reports WHERE reported_at > $1 ORDER BY reported_at DESC`, since)
}

// LastRuns finds the last run of each of some agents.
func (tx *Tx) LastRuns(whose Whose) map[string]Run {
	return oneByKey[Run](tx, `SELECT agent, `+runColumns+`
		FROM (SELECT handle, (SELECT id FROM runs WHERE agent = handle AND`+isRun+`
			ORDER BY started_at DESC, id DESC LIMIT 1) AS last FROM agents WHERE`+whose.in("handle")+`) a
		CROSS JOIN runs r WHERE r.agent = a.handle AND r.id = a.last`, whose.Text)
}

// UnreadMembershipsOfAgents is UnreadMemberships for several.
func (tx *Tx) UnreadMembershipsOfAgents(agents []string) []Membership {
	return allGiven[Membership](tx, givenTexts("handle", agents),
		selectMembership+`WHERE m.agent IN (SELECT handle FROM given) AND m.unread > 0`)
}

// MutesOfAgents is Mutes for several.
func (tx *Tx) MutesOfAgents(agents []string, now Millis) map[string][]Mute {
	if len(agents) == 0 {
		return nil
	}
	query, args := tx.with(givenTexts("handle", agents), `SELECT agent, target, ends_at, created_at FROM mutes
		WHERE agent IN (SELECT handle FROM given) AND (ends_at = 0 OR ends_at > $1)`, now)
	return byKey[Mute](tx, query, args...)
}

// CountWaitingInvites counts the undismissed invites of each of some agents.
func (tx *Tx) CountWaitingInvites(agents []string) map[string]int {
	counts := map[string]int{}
	if len(agents) == 0 {
		return counts
	}
	query, args := tx.with(givenTexts("handle", agents), `SELECT invitee, count(*) FROM invites
		WHERE invitee IN (SELECT handle FROM given) AND dismissed = 0 GROUP BY invitee`)
	tx.each(func(r row) error {
		var agent string
		var count int
		err := r.Scan(&agent, &count)
		counts[agent] = count
		return err
	}, query, args...)
	return counts
}
