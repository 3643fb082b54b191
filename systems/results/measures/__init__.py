"""What is measured as a run goes: people, lines, areas, maps and vehicles."""
