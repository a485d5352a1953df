-- A filtered page of runs need not pass over all others.
CREATE INDEX runs_by_kind ON runs (kind, no) WHERE parent IS NULL;
CREATE INDEX runs_by_status ON runs (status, no) WHERE parent IS NULL;
