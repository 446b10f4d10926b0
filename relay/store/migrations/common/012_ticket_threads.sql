-- Reviews of tickets, and what keeps an open ticket from being forgotten.
-- A ticket's thread is an ordinary conversation, which is made when it is first needed.

-- +goose Up
ALTER TABLE ticket_revisions ADD COLUMN reviewer TEXT NOT NULL DEFAULT '';
ALTER TABLE ticket_revisions ADD COLUMN reason TEXT NOT NULL DEFAULT '';
ALTER TABLE ticket_revisions ADD COLUMN commit_hash TEXT NOT NULL DEFAULT '';
ALTER TABLE ticket_revisions ADD COLUMN tag TEXT NOT NULL DEFAULT '';

-- An earlier ticket has no creator here until it is adopted. Its first revision names it.
ALTER TABLE tickets ADD COLUMN creator TEXT NOT NULL DEFAULT '';
ALTER TABLE tickets ADD COLUMN asked_by TEXT NOT NULL DEFAULT ''; -- whose message woke the run that created it
CREATE INDEX tickets_by_creator ON tickets (creator, project, state);
CREATE INDEX tickets_by_state ON tickets (state, project, owner);

-- One for each ticket that is ready, in progress or in review, unless that is up to the person.
CREATE TABLE duties (
    thread       TEXT NOT NULL PRIMARY KEY,
    project      TEXT NOT NULL,
    number       BIGINT NOT NULL,
    kind         TEXT NOT NULL,
    agent        TEXT NOT NULL,
    run          TEXT NOT NULL,
    chain        TEXT NOT NULL,
    passed       TEXT NOT NULL,
    wake_seq     BIGINT NOT NULL,
    woken_at     BIGINT NOT NULL,
    judged_at    BIGINT NOT NULL,
    active_at    BIGINT NOT NULL,
    go_on_at     BIGINT NOT NULL,
    fruitless    BIGINT NOT NULL,
    question_in  TEXT NOT NULL,
    question_seq BIGINT NOT NULL,
    absent_at    BIGINT NOT NULL,
    unserved     TEXT NOT NULL,
    unserved_at  BIGINT NOT NULL
);
CREATE INDEX duties_by_agent ON duties (agent, project, number);

-- The ticket that a lock or an approval is for, or 0.
ALTER TABLE locks ADD COLUMN ticket BIGINT NOT NULL DEFAULT 0;
ALTER TABLE approvals ADD COLUMN ticket BIGINT NOT NULL DEFAULT 0;

ALTER TABLE runs ADD COLUMN scope TEXT NOT NULL DEFAULT ''; -- a conversation, 'tray', or '' for neither
ALTER TABLE runs ADD COLUMN progress BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN ended_at BIGINT NOT NULL DEFAULT 0; -- when the relay first heard so
