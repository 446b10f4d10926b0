-- What the views need to tell the truth about runs, their cost, locks and decisions.

-- +goose Up
ALTER TABLE runs ADD COLUMN cached_tokens BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN detail TEXT NOT NULL DEFAULT ''; -- one line of the listener's own words
CREATE INDEX runs_by_scope ON runs (scope);

-- The sums of the runs that are no longer kept one by one.
CREATE TABLE spend (
    started_at    BIGINT NOT NULL, -- a quarter of an hour, since every time zone's day starts on one
    agent         TEXT NOT NULL,
    scope         TEXT NOT NULL, -- a ticket's thread, or ''
    runs          BIGINT NOT NULL,
    failed        BIGINT NOT NULL,
    unpriced      BIGINT NOT NULL,
    cost          BIGINT NOT NULL,
    input_tokens  BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    PRIMARY KEY (started_at, agent, scope)
);
CREATE INDEX spend_by_scope ON spend (scope);

ALTER TABLE locks ADD COLUMN held_at BIGINT NOT NULL DEFAULT 0;
CREATE INDEX approvals_by_decision ON approvals (project, decided_at);
