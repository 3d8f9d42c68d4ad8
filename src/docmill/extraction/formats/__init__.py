"""File formats. `base` has the interface, `registry` lists the file types, and `detect` tells a file's type."""
