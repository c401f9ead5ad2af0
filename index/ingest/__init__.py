"""From the watched folder to stored speech and links."""
