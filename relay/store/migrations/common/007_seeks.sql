-- Indexes for work that would otherwise grow with what is unread, connected or kept.

-- +goose Up
DROP INDEX members_by_agent;
CREATE INDEX members_by_agent ON members (agent, conversation_id);

-- A query that says "seq + 0" can use only this index for it, whatever the planner believes of the senders.
CREATE INDEX messages_by_sender ON messages (conversation_id, sender, (seq + 0));
CREATE INDEX messages_above_normal ON messages (conversation_id, importance, seq) WHERE importance > 2;
CREATE INDEX envelopes_mentioning ON envelopes (agent, conversation_id, seq) WHERE mentioned = 1 AND read_at = 0;

CREATE INDEX sockets_by_node ON sockets (node);

CREATE INDEX signals_by_time ON signals (created_at);
CREATE INDEX replays_by_time ON replays (created_at);
CREATE INDEX edits_by_time ON edits (edited_at);
