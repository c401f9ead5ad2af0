"""From links to a published snapshot of terms and topics."""
