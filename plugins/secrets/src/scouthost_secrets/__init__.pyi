from .secrets import Secrets as Secrets
