from .api import Confined as Confined
from .api import confine as confine
