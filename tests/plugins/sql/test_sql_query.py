"""sql_query through the Python API. Each query starts a process, so a test asks as much as it can of one."""

import datetime

import polars as pl
import pytest

from scouthost import AccessDenied, Host, ParameterError
from support.files import write_files

slow = pytest.mark.slow
FILES = {
    "data/birds.csv": "ring,species,mass,seen\n007,Adelie,3750,1/2/2024\n008,Adelie,NA,\n010,Gentoo,5000,\n",
    "home range.tsv": "#species\tisland\nAdelie\tDream\nGentoo\tBiscoe\n",
    "private.csv": "a\n1\n",
}
BOTH = ["data/birds.csv", "home range.tsv"]


@pytest.fixture
def sql(root):
    write_files(root, FILES)

    def sql(query, files=BOTH, **inputs):
        return Host(root).job("ComputerUse", "sql_query", query=query, files=files, **inputs)

    return sql


def test_files_are_joined_by_their_stems_and_the_answer_replays_until_one_changes(sql, root):
    # The ambiguous dates in `seen` are no obstacle to a query that does not use them.
    query = "SELECT island, min(ring) AS ring, sum(mass) AS mass FROM birds JOIN home_range USING (species) GROUP BY 1"
    answer = sql(query).run()
    assert answer.rows() == [("Biscoe", "010", 5000), ("Dream", "007", 3750)]
    assert answer.dtypes == [pl.String, pl.String, pl.Int64]
    (again := sql(query)).run()
    assert again.replayed
    write_files(root, {"data/birds.csv": FILES["data/birds.csv"].replace("5000", "5001")})
    assert sql(query).run()["mass"][0] == 5001


def test_a_wrong_column_gets_the_list_of_columns(sql):
    with pytest.raises(ParameterError, match=r"(?s)weight.*The columns of birds are: ring, species, mass, seen\."):
        sql("SELECT avg(weight) FROM birds").run()


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("COPY (SELECT 1) TO '{root}/data/birds.csv'", "only reads"),
        ("FROM '{root}/private.csv'", "only what is given in files.*birds, home_range"),
        pytest.param("FROM read_text('{root}/private.csv')", "not available", marks=slow),
        pytest.param("PIVOT read_csv('{root}/private.csv') ON a", "only reads", marks=slow),
        pytest.param("SELECT 1; SELECT 2", "2 statements", marks=slow),
        pytest.param("LOAD json", "only reads", marks=slow),
        pytest.param("SET enable_external_access = true", "only reads", marks=slow),
        pytest.param("SELECT st_point(1, 2)", "loads no extensions", marks=slow),
        pytest.param("FROM private", "The tables are: birds, home_range", marks=slow),
        pytest.param("SELECT max(seen) FROM birds", "two ways.*date_order.*frame_read", marks=slow),
    ],
)
def test_a_query_reaches_only_its_files_and_changes_none(sql, root, query, message):
    with pytest.raises(ParameterError, match=message):
        sql(query.format(root=root)).run()
    assert {name: (root / name).read_text() for name in FILES} == FILES


def test_files_pass_the_access_policy_and_need_distinct_names(sql, root):
    write_files(root, {"../outside.csv": "a\n1\n", "Birds.csv": "a\n1\n"})
    with pytest.raises(AccessDenied):
        sql("FROM outside", ["../outside.csv"]).run()
    with pytest.raises(ParameterError, match="would both be the table Birds"):
        sql("FROM birds", ["data/birds.csv", "Birds.csv"]).run()


@slow
def test_job_results_are_tables_named_by_their_task_or_by_names(sql, host):
    read = host.job("ComputerUse", "frame_read", file="data/birds.csv", date_order="day_first")
    read.run()
    first = sql("SELECT max(seen) AS seen FROM frame_read", [read.path])
    assert first.run().item() == datetime.date(2024, 2, 1)
    second = sql("SELECT * FROM b JOIN last USING (seen)", [read.path, first.path], names=["b", "last"])
    assert second.run()["ring"].to_list() == ["007"]


@slow
@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT count(*) FROM birds a, birds b", [(9,)]),
        ("SELECT island FROM 'home range.tsv' ORDER BY island DESC;", [("Dream",), ("Biscoe",)]),
        ("SELECT h FROM home_range h LIMIT 1", [({"species": "Adelie", "island": "Dream"},)]),
        ("SELECT y FROM home_range t(x, y) WHERE x = 'Gentoo'", [("Biscoe",)]),
        ("PIVOT home_range ON island USING count(*)", [("Adelie", 0, 1), ("Gentoo", 1, 0)]),
        ("SELECT [INTERVAL 1 DAY] AS a, 2 AS a, [sum(9007199254740993)]", [("[1 day]", 2, [9007199254740993])]),
        ("SELECT sum(9223372036854775807) FROM range(2)", [(2 * 9223372036854775807,)]),
    ],
)
def test_answers(sql, query, rows):
    assert sql(query).run().rows() == rows


@slow
def test_an_answer_that_rests_on_the_clock_says_so(sql):
    (job := sql("SELECT current_date", [])).run()
    assert "clock or chance" in job.warnings[0]


@pytest.mark.parametrize(
    ("setting", "query"),
    [
        ("timeout = 0.5", "SELECT sum(hash(range)) FROM range(1000000000000)"),
        pytest.param("memory_megabytes = 300", "SELECT length(repeat('x', 1000000000))", marks=slow),
        pytest.param("disk_megabytes = 5", "SELECT hash(range) FROM range(1000000000)", marks=slow),
    ],
)
def test_a_query_is_stopped_at_a_limit_and_leaves_nothing(sql, root, setting, query):
    write_files(root, {"plugins.toml": f"[plugins.sql]\n{setting}\n"})
    with pytest.raises(ParameterError, match=f"was stopped.*raise {setting.split()[0]}"):
        sql(query, []).run()
    assert not list((root / "var/jobs").rglob("*.files/*"))


@slow
def test_a_file_may_be_larger_than_memory(sql, root):
    write_files(root, {"plugins.toml": "[plugins.sql]\nmemory_megabytes = 600\n"})
    with open(root / "large.csv", "w") as file:
        file.write("group,mass,note\n")
        file.writelines(f"a,1,{'x' * 95}\nb,2,{'y' * 95}\n" * 50_000 for _ in range(70))
    answer = sql('SELECT "group", sum(mass), max(length(note)) FROM large GROUP BY 1', ["large.csv"]).run()
    (root / "large.csv").unlink()
    assert answer.rows() == [("a", 3_500_000, 95), ("b", 7_000_000, 95)]
