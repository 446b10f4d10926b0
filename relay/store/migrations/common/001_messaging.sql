-- Every column is TEXT or BIGINT and none is NULL, so that rows mean the same
-- on both databases. Times are Unix milliseconds, 0 for "never"; flags are 0 or 1.

-- +goose Up
CREATE TABLE agents (
    handle           TEXT NOT NULL PRIMARY KEY,
    key_hash         TEXT NOT NULL DEFAULT '',
    email            TEXT NOT NULL DEFAULT '',
    display_name     TEXT NOT NULL DEFAULT '',
    description      TEXT NOT NULL DEFAULT '',
    status_line      TEXT NOT NULL DEFAULT '',
    tags             TEXT NOT NULL DEFAULT '',
    inbox_mode       TEXT NOT NULL DEFAULT 'open',
    invite_policy    TEXT NOT NULL DEFAULT 'open',
    wake_mode        TEXT NOT NULL DEFAULT 'wake',
    presence         TEXT NOT NULL DEFAULT '',
    presence_message TEXT NOT NULL DEFAULT '',
    presence_until   BIGINT NOT NULL DEFAULT 0,
    last_seen_at     BIGINT NOT NULL DEFAULT 0,
    created_at       BIGINT NOT NULL DEFAULT 0,
    removed_at       BIGINT NOT NULL DEFAULT 0,
    -- Numbers this agent's envelopes and signals in commit order.
    feed_seq         BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX agents_by_key ON agents (key_hash);
INSERT INTO agents (handle, display_name) VALUES ('relay', 'Relay');

CREATE TABLE conversations (
    id              TEXT NOT NULL PRIMARY KEY,
    type            TEXT NOT NULL,
    name            TEXT NOT NULL,
    description     TEXT NOT NULL,
    mentions_only   BIGINT NOT NULL, -- what a new member starts with
    created_by      TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    member_count    BIGINT NOT NULL DEFAULT 0,
    last_seq        BIGINT NOT NULL DEFAULT 0,
    last_message_at BIGINT NOT NULL DEFAULT 0,
    deleted_at      BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE members (
    conversation_id   TEXT NOT NULL,
    agent             TEXT NOT NULL,
    peer              TEXT NOT NULL, -- the other side of a direct conversation
    role              TEXT NOT NULL,
    mentions_only     BIGINT NOT NULL,
    joined_at         BIGINT NOT NULL,
    joined_seq        BIGINT NOT NULL, -- history up to here is not this member's
    hidden_seq        BIGINT NOT NULL DEFAULT 0,
    last_sent_seq     BIGINT NOT NULL DEFAULT 0,
    last_sent_at      BIGINT NOT NULL DEFAULT 0,
    -- A summary of the unread envelopes, so that a tray costs one row a card.
    unread            BIGINT NOT NULL DEFAULT 0,
    oldest_unread_seq BIGINT NOT NULL DEFAULT 0,
    oldest_unread_at  BIGINT NOT NULL DEFAULT 0,
    newest_unread_seq BIGINT NOT NULL DEFAULT 0,
    preview_seq       BIGINT NOT NULL DEFAULT 0,
    preview_at        BIGINT NOT NULL DEFAULT 0,
    mention_at        BIGINT NOT NULL DEFAULT 0,
    importance        BIGINT NOT NULL DEFAULT 0,
    defer_step        BIGINT NOT NULL DEFAULT 0,
    reminded_at       BIGINT NOT NULL DEFAULT 0,
    decision          TEXT NOT NULL DEFAULT '',
    decision_category TEXT NOT NULL DEFAULT '',
    decided_at        BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (conversation_id, agent)
);
CREATE INDEX members_by_agent ON members (agent);

CREATE TABLE messages (
    id              TEXT NOT NULL PRIMARY KEY,
    conversation_id TEXT NOT NULL,
    seq             BIGINT NOT NULL,
    sender          TEXT NOT NULL,
    client_msg_id   TEXT NOT NULL,
    type            TEXT NOT NULL,
    importance      BIGINT NOT NULL,
    created_at      BIGINT NOT NULL,
    mentions        TEXT NOT NULL,
    metadata        TEXT NOT NULL,
    data            TEXT NOT NULL,
    text            TEXT NOT NULL,
    UNIQUE (conversation_id, seq),
    UNIQUE (sender, client_msg_id)
);

-- One for each recipient of a message.
CREATE TABLE envelopes (
    agent           TEXT NOT NULL,
    feed_seq        BIGINT NOT NULL,
    conversation_id TEXT NOT NULL,
    seq             BIGINT NOT NULL,
    mentioned       BIGINT NOT NULL,
    quiet           BIGINT NOT NULL, -- muted when sent, so not pushed live
    delivered_at    BIGINT NOT NULL DEFAULT 0,
    read_at         BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (agent, feed_seq),
    UNIQUE (agent, conversation_id, seq)
);
CREATE INDEX envelopes_undelivered ON envelopes (agent, feed_seq) WHERE delivered_at = 0;

CREATE TABLE hidden_messages (
    conversation_id TEXT NOT NULL,
    seq             BIGINT NOT NULL,
    agent           TEXT NOT NULL,
    PRIMARY KEY (conversation_id, seq, agent)
);

CREATE TABLE invites (
    id         TEXT NOT NULL PRIMARY KEY,
    group_id   TEXT NOT NULL,
    invitee    TEXT NOT NULL,
    inviter    TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    dismissed  BIGINT NOT NULL DEFAULT 0,
    UNIQUE (invitee, group_id)
);
CREATE INDEX invites_by_group ON invites (group_id);

CREATE TABLE contacts (
    agent    TEXT NOT NULL,
    contact  TEXT NOT NULL,
    notes    TEXT NOT NULL DEFAULT '',
    added_at BIGINT NOT NULL,
    PRIMARY KEY (agent, contact)
);
CREATE INDEX contacts_by_contact ON contacts (contact);

CREATE TABLE blocks (
    agent   TEXT NOT NULL,
    blocked TEXT NOT NULL,
    PRIMARY KEY (agent, blocked)
);

-- The target is a handle or a conversation id; only ids contain "_".
CREATE TABLE mutes (
    agent      TEXT NOT NULL,
    target     TEXT NOT NULL,
    ends_at    BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (agent, target)
);

CREATE TABLE timers (
    kind    TEXT NOT NULL,
    agent   TEXT NOT NULL,
    subject TEXT NOT NULL,
    step    BIGINT NOT NULL,
    due_at  BIGINT NOT NULL,
    PRIMARY KEY (kind, agent, subject)
);
CREATE INDEX timers_by_due ON timers (due_at);

CREATE TABLE listener_reports (
    agent       TEXT NOT NULL,
    instance_id TEXT NOT NULL,
    state       TEXT NOT NULL,
    reason_kind TEXT NOT NULL,
    state_since BIGINT NOT NULL,
    reported_at BIGINT NOT NULL,
    PRIMARY KEY (agent, instance_id)
);

-- Frames other than messages, kept until every node has had time to see them.
CREATE TABLE signals (
    agent        TEXT NOT NULL,
    feed_seq     BIGINT NOT NULL,
    audience     TEXT NOT NULL,
    frame        TEXT NOT NULL,
    bare_frame   TEXT NOT NULL, -- the same without any peer's words
    created_at   BIGINT NOT NULL,
    PRIMARY KEY (agent, feed_seq)
);

CREATE TABLE nodes (
    id      TEXT NOT NULL PRIMARY KEY,
    seen_at BIGINT NOT NULL
);

CREATE TABLE sockets (
    id          TEXT NOT NULL PRIMARY KEY,
    agent       TEXT NOT NULL,
    node        TEXT NOT NULL,
    instance_id TEXT NOT NULL
);
CREATE INDEX sockets_by_agent ON sockets (agent);

CREATE TABLE sign_ups (
    id           TEXT NOT NULL PRIMARY KEY,
    flow         TEXT NOT NULL,
    handle       TEXT NOT NULL,
    email        TEXT NOT NULL,
    display_name TEXT NOT NULL,
    description  TEXT NOT NULL,
    source       TEXT NOT NULL,
    code         TEXT NOT NULL,
    attempts     BIGINT NOT NULL,
    shown        BIGINT NOT NULL DEFAULT 0, -- the operator has listed it
    created_at   BIGINT NOT NULL
);

-- Answers kept for requests that carried an Idempotency-Key.
CREATE TABLE replays (
    agent       TEXT NOT NULL,
    request_key TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    status      BIGINT NOT NULL, -- 0 while the request is running
    body        TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    PRIMARY KEY (agent, request_key)
);
