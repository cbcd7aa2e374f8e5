"""All-or-nothing changes to users' files, and the journal that takes them back."""
