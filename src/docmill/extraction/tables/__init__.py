"""Finds the tables among a page's words, and their cells.

`ruled` finds the tables that lines divide into cells, and `unruled` those that only alignment holds together. Both
hand their text to `cells`, which gets the grid from `columns` and `rows`. `continuation` joins tables across pages.
All lengths in these modules are in word heights.
"""
