"""Getting vehicles through junctions: who goes, when, and with room to stand beyond."""
