"""A module for each format, imported only when a file needs it.

Each has `read(file, options)`, which returns a `Source`, or a `Table` for `readers.tables` to sort
into features and other columns.
`h5` and `text` hand on to the formats that are built on them.
"""
