"""Where a project keeps its knowledge bases."""

STORE = "var/knowledge_base"
