from typing import Annotated

from entities.Country import Country

from scouthost import Dep


@Country.task("single")
def zone_count(country: Country, counts: Annotated[dict[str, int], Dep("zones_per_country")]) -> int:
    """Count one country's time zones."""
    return counts.get(country.to("default"), 0)
