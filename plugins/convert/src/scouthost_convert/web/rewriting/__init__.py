"""Rewriting the parts of a page that html-to-markdown would misread, into HTML that it reads rightly."""
