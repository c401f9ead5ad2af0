"""Looking after a store: opening, upgrading, checking, purging, restoring and rebuilding it."""
