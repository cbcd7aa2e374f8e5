"""`job prov`: the graph of what something rests on, and the ways to draw it."""
