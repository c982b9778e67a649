-- How each tool's `once_per` keys are made, and were before the desk was edited.
CREATE TABLE once_schemes (
    id   TEXT PRIMARY KEY,
    body TEXT NOT NULL
);

-- Null in the keys of format 1.
ALTER TABLE once_keys ADD COLUMN scheme TEXT;
CREATE INDEX once_keys_scheme ON once_keys (scheme) WHERE scheme IS NOT NULL;
CREATE INDEX once_keys_expiry ON once_keys (expires_at) WHERE expires_at IS NOT NULL;

-- Webhooks that answered 410. `address` is a hash of the URL that did.
CREATE TABLE disabled_endpoints (
    endpoint TEXT PRIMARY KEY,
    address  TEXT NOT NULL
);
