"""What people decide, anchored to recordings and times."""
