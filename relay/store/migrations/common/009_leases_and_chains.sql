-- Who answers each agent's mail, and which runs and messages one request has led to.

-- +goose Up
CREATE TABLE leases (
    agent         TEXT NOT NULL PRIMARY KEY,
    holder        TEXT NOT NULL,
    kind          TEXT NOT NULL,
    machine       TEXT NOT NULL,
    terms         TEXT NOT NULL, -- JSON, or '' if any message gets a run
    challenges    BIGINT NOT NULL, -- that the holder has left unanswered
    challenged_at BIGINT NOT NULL,
    heir          TEXT NOT NULL, -- an open session that has asked for it
    heir_machine  TEXT NOT NULL,
    heir_asked_at BIGINT NOT NULL
);

CREATE TABLE chains (
    id        TEXT NOT NULL PRIMARY KEY,
    runs      BIGINT NOT NULL,
    fruitless BIGINT NOT NULL, -- runs since the last finished ticket or commit
    cost      BIGINT NOT NULL, -- millionths of a US dollar
    held      BIGINT NOT NULL,
    used_at   BIGINT NOT NULL
);
CREATE INDEX chains_by_time ON chains (used_at) WHERE held = 0;

CREATE TABLE chain_runs (
    agent      TEXT NOT NULL,
    run        TEXT NOT NULL,
    chain      TEXT NOT NULL,
    woke       BIGINT NOT NULL, -- the chain woke the run, and so bears its cost
    cost       BIGINT NOT NULL,
    committed  BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (agent, run, chain)
);
CREATE INDEX chain_runs_by_agent ON chain_runs (agent, created_at);
CREATE INDEX chain_runs_by_chain ON chain_runs (chain, agent);
CREATE INDEX chain_runs_by_time ON chain_runs (created_at);

-- The messages that runs have sent. Any other message starts a chain, which has its id.
CREATE TABLE chain_messages (
    conversation_id TEXT NOT NULL,
    seq             BIGINT NOT NULL,
    chain           TEXT NOT NULL,
    held            BIGINT NOT NULL, -- it has no envelopes yet
    created_at      BIGINT NOT NULL,
    PRIMARY KEY (conversation_id, seq)
);
CREATE INDEX chain_messages_held ON chain_messages (chain, conversation_id, seq) WHERE held = 1;
CREATE INDEX chain_messages_by_time ON chain_messages (created_at) WHERE held = 0;
