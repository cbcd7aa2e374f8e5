"""`job gc`: what is stored, what must stay, and what the limits choose from the rest."""
