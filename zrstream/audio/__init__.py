"""From a file's bytes to its speech, its fingerprint and its clips."""
