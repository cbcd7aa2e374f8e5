"""How large a table may be."""

MOST_BYTES = 4 << 30
# How many times the size of its inputs an operation's result may be.
MOST_GROWTH = 100
