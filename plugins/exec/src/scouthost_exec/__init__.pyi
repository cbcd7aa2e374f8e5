from .api import Confined as Confined
from .api import confine as confine
from .detached import start_detached as start_detached
from .hooks import SessionExtension as SessionExtension
