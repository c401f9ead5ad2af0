"""From matches to intervals, links and terms."""
