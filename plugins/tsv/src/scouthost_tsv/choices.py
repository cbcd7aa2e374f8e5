"""The words that inputs choose from. Every command loads this, so it holds nothing else."""

from typing import Literal

TableType = Literal["single", "list", "flat", "double"]
Merge = Literal["true", "false", "concat"] | bool
# Ruby's casts, which a table may declare.
Cast = Literal["to_i", "to_f"]
# Numbers as a spreadsheet shows them. A table that is read in one of these ways declares to_f.
Notation = Literal["decimal_point", "decimal_comma"]
AnyCast = Literal[Cast, Notation]
# Whether 01/02/2024 is in February or in January.
DateOrder = Literal["day_first", "month_first"]
