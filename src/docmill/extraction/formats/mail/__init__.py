"""Mail. `eml`, `msg` and `tnef` each turn their kind of file into a `Mail`, which gives one page and attachments."""
