from .files import identifier_map as identifier_map
from .files import read_header as read_header
from .files import read_rows as read_rows
from .files import scan_frame as scan_frame
from .growth import check_growth as check_growth
from .header import Header as Header
from .header import match_field as match_field
from .table import Table as Table
