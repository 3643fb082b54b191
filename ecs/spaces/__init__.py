"""Finding entities by where they are.

A space copies its members into *entries*, one column for each coordinate and field. Entries are grouped by arena. An
arena of a few hundred is searched whole, sixteen entries at a time. A larger one is cut along z into slabs and along y
into strips, at heights that follow the density of its points, and each strip is sorted by x. Nothing is sized by the
extent of the points, and the order of the entries depends only on the members and the settings.
"""
