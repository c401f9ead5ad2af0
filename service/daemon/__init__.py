"""`zrstream watch` and `zrstream index`: the loop, its workers and what it tells systemd."""
