"""The watcher, the daemon, the command line, exports and the report."""
