from entities.Country import Country

from scouthost_tsv import Table

ZONES = Country.data_file("data/zone1970.tab")


@Country.property("multiple", persist=True)
def zones(countries) -> list[list[str]]:
    """The names of a country's time zones. The table is read once, and only for countries not asked about before."""
    codes_by_zone = dict(Table.open(ZONES, sep2=",", key_field="TZ", fields=["codes"], type="flat"))
    return [sorted(zone for zone, codes in codes_by_zone.items() if code in codes) for code in countries.to("default")]
