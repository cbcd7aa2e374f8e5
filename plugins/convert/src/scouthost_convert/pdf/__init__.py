"""From a PDF to Markdown."""
