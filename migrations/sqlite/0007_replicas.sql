-- From this format on, the JSON in `state` and `body` may be abbreviated. Older rows are read as they are.

-- Raised by whoever adds to a lane, or makes its deliveries due sooner.
ALTER TABLE lanes ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
