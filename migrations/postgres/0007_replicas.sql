-- From this format on, the JSON in `state` and `body` may be abbreviated. Older rows are read as they are.

-- Raised by whoever adds to a lane, or makes its deliveries due sooner.
ALTER TABLE lanes ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;

-- What commits have added to the statistics, until it is folded into `tallies`.
CREATE TABLE new_tallies (
    hour   BIGINT NOT NULL,
    name   TEXT NOT NULL,
    label  TEXT NOT NULL,
    amount BIGINT NOT NULL
);
