"""A small project of genes, for the tests of entities and the knowledge base."""

import textwrap

from support.files import write_files

IDENTIFIERS = "#Symbol\tEntrez\tName\nTP53\t7157\ttumor protein\nMDM2\t4193\tmdm2 oncogene\nTWIN\t1|2\ttwin\nBARE\t\t\n"

GENE = """
    from scouthost_entities import EntityWorkflow

    class Gene(EntityWorkflow):
        "A gene."
        organism: str = "Hsa"

    Gene.add_identifiers("share/entity/Gene.identifiers.tsv", name="Name")
"""


def write_gene(root, **properties):
    write_files(root, {"share/entities/Gene.py": GENE, "share/entity/Gene.identifiers.tsv": IDENTIFIERS})
    for name, source in properties.items():
        write_property(root, name, source)


def write_property(root, name, source):
    text = "from entities.Gene import Gene\n" + textwrap.dedent(source)
    write_files(root, {f"share/entity_properties/Gene/{name}.py": text})


def run(host, task, /, **inputs):
    """A task's result and its warnings, as one text."""
    job = host.job("ComputerUse" if task.startswith(("kb_", "tsv_")) else "ScoutCoder", task, **inputs)
    return job.run(), "\n".join(job.warnings)


def call(host, task, /, **inputs):
    return run(host, task, **inputs)[0]
