"""The kinds of parameter that a processor can take: one class and one file for each."""
