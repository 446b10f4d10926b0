-- A project's rows are written only under the lock of its group's conversation.
-- A list is text with one item a line.

-- +goose Up
CREATE TABLE projects (
    id               TEXT NOT NULL PRIMARY KEY, -- its group's
    name             TEXT NOT NULL UNIQUE,
    protected        TEXT NOT NULL,
    approvers        TEXT NOT NULL,
    approval_timeout BIGINT NOT NULL,
    event_seq        BIGINT NOT NULL,
    state_version    BIGINT NOT NULL,
    last_ticket      BIGINT NOT NULL,
    last_approval    BIGINT NOT NULL,
    due_at           BIGINT NOT NULL -- nothing in it expires before this
);

CREATE TABLE project_events (
    project    TEXT NOT NULL,
    seq        BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    actor      TEXT NOT NULL,
    kind       TEXT NOT NULL,
    subject    TEXT NOT NULL,
    detail     TEXT NOT NULL,
    PRIMARY KEY (project, seq)
);

CREATE TABLE locks (
    id            TEXT NOT NULL PRIMARY KEY,
    project       TEXT NOT NULL,
    seq           BIGINT NOT NULL, -- of the event that made it: the order of the queue
    state         TEXT NOT NULL,
    agent         TEXT NOT NULL,
    session       TEXT NOT NULL,
    checkout      TEXT NOT NULL,
    fold_case     BIGINT NOT NULL,
    paths         TEXT NOT NULL,
    reason        TEXT NOT NULL,
    note          TEXT NOT NULL,
    approval      BIGINT NOT NULL,
    ttl           BIGINT NOT NULL,
    created_at    BIGINT NOT NULL,
    watched_until BIGINT NOT NULL, -- a request is waiting for it, so its agent need not be woken
    expires_at    BIGINT NOT NULL,
    due_at        BIGINT NOT NULL  -- when it next needs looking at
);
CREATE INDEX locks_in_order ON locks (project, seq);
CREATE INDEX locks_by_holder ON locks (agent, state, session, project);
CREATE INDEX locks_by_due ON locks (project, due_at) WHERE due_at > 0;

-- Finds the locks at, above or beneath a path by equality alone, which no collation changes.
CREATE TABLE lock_marks (
    mark    TEXT NOT NULL,
    lock_id TEXT NOT NULL,
    PRIMARY KEY (mark, lock_id)
);
CREATE INDEX lock_marks_by_lock ON lock_marks (lock_id);

CREATE TABLE entries (
    project    TEXT NOT NULL,
    namespace  TEXT NOT NULL,
    name       TEXT NOT NULL,
    version    BIGINT NOT NULL,
    writer     TEXT NOT NULL,
    claim      BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    due_at     BIGINT NOT NULL,
    content    TEXT NOT NULL,
    PRIMARY KEY (project, namespace, name)
);
CREATE INDEX entries_by_due ON entries (project, due_at) WHERE due_at > 0;

-- What tickets are searched by. The rest is in the revision that it names.
CREATE TABLE tickets (
    project  TEXT NOT NULL,
    number   BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    owner    TEXT NOT NULL,
    state    TEXT NOT NULL,
    PRIMARY KEY (project, number)
);

CREATE TABLE ticket_revisions (
    project    TEXT NOT NULL,
    number     BIGINT NOT NULL,
    revision   BIGINT NOT NULL,
    owner      TEXT NOT NULL,
    state      TEXT NOT NULL,
    depends_on TEXT NOT NULL,
    author     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    title      TEXT NOT NULL,
    body       TEXT NOT NULL,
    PRIMARY KEY (project, number, revision)
);

CREATE TABLE ticket_edges (
    project    TEXT NOT NULL,
    number     BIGINT NOT NULL,
    dependency BIGINT NOT NULL,
    PRIMARY KEY (project, number, dependency)
);
CREATE INDEX ticket_edges_reversed ON ticket_edges (project, dependency, number);

CREATE TABLE approvals (
    project    TEXT NOT NULL,
    number     BIGINT NOT NULL,
    state      TEXT NOT NULL,
    requester  TEXT NOT NULL,
    digest     TEXT NOT NULL,
    checkout   TEXT NOT NULL,
    decided_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    decided_at BIGINT NOT NULL,
    due_at     BIGINT NOT NULL, -- 0 once decided
    reason     TEXT NOT NULL,
    summary    TEXT NOT NULL,
    paths      TEXT NOT NULL,
    protected  TEXT NOT NULL,
    unlocked   TEXT NOT NULL,
    PRIMARY KEY (project, number)
);
CREATE INDEX approvals_by_digest ON approvals (project, requester, digest);
CREATE INDEX approvals_by_due ON approvals (project, due_at) WHERE due_at > 0;
