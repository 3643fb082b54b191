"""Plans and roads on Matplotlib's axes, for the reports, `jostle check` and the views."""
