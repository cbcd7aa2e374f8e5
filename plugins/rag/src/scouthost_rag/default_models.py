"""The models that embed when the user names none."""

DEFAULT_LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_ENDPOINT_MODEL = "mxbai-embed-large"
