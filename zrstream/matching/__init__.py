"""From frames to matched regions: posteriorgrams, patches, the dotplot and DTW."""
