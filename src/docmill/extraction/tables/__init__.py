"""Finds the tables among a page's words, and their cells.

`ruled` finds the tables that a grid divides into cells, and `unruled` those that only alignment holds together, whose
extent `regions` gives. Both hand their text to `cells`, which gets the grid from `columns`, `rows` and `headers`.
`continuation` joins tables across pages.

A line is a line of text, and a ruling is a drawn one. A band is the lines between two horizontal rulings. A label is
the text in a row's first column, and a value is a number in another. All lengths are in word heights.
"""
