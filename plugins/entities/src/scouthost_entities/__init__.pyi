from .catalog import entity_type as entity_type
from .entity import Entity as Entity
from .entity import EntityList as EntityList
from .entity import EntityWorkflow as EntityWorkflow
