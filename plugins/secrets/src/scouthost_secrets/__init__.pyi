from .env_files import is_env_file as is_env_file
from .secrets import Secrets as Secrets
