"""What is on disk, and the transactions that read and change it."""
