"""From terms to topics and their summaries."""
