from scouthost_entities import EntityWorkflow


class Country(EntityWorkflow):
    """A country or territory, by its ISO 3166 code or its English name."""


Country.add_identifiers("data/iso3166.tab", formats=["Country code", "Country name"], name="Country name")
