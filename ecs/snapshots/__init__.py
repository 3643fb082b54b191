"""Saving, loading and hashing a world. docs/snapshots.md specifies the file.

`saving` and `digest` read a world. `parsing` turns a file into checked `contents` and touches no world, and only
then does `restoring` put them into a new one. The `sections` of a feature's own state are checked by that feature.
"""
