import csv
import io

import numpy as np
import pyarrow.parquet as pq
import pytest
import xarray

from schemas.results import Draws, Outcome
from service.draw_files import FORMATS
from service.table_csv import table_csv
from store import chunks, results
from tests.jobs_to_post import decision, network
from tests.toy import outcome


def rows_of(content):
    return list(csv.reader(io.StringIO(content.decode(), newline="")))


def test_formulas_stay_text_and_numbers_stay_numbers():
    labels = ["=1+1", "+A1", "-2+3", "@x", "\t=1", " =1", "-5", 'Placébo "B"', "a;=1"]
    content = table_csv([{"label": label, "mean": -0.1, "icer": None} for label in labels])
    shown = ["'=1+1", "'+A1", "'-2+3", "'@x", "'\t=1", "' =1", "-5", 'Placébo "B"', "a;=1"]
    assert rows_of(content)[1:] == [[label, "-0.1", ""] for label in shown]
    assert b'"a;=1",-0.1,' in content


def test_a_table_holds_the_numbers_of_the_result(api):
    job_id = api.submit(network(("A", "=1+1", "C")))
    effects = api.result(job_id)["tables"]["effects"]
    response = api.get(f"/v1/jobs/{job_id}/tables/effects.csv")
    assert response.headers["content-disposition"] == 'attachment; filename="effects.csv"'
    rows = list(csv.DictReader(io.StringIO(response.text)))
    assert {row["treatment"] for row in rows} == {"'=1+1", "C"}
    assert [float(row["mean"]) for row in rows] == [row["mean"] for row in effects]
    assert "effects" in api.get(f"/v1/jobs/{job_id}/tables/x.csv").json()["detail"]


def test_the_draws_of_a_decision_are_a_psa_table(api):
    job_id = api.submit(decision(network()))
    tables = api.result(job_id)["tables"]
    draws = api.get(f"/v1/jobs/{job_id}/draws.csv")
    assert all(
        name.startswith(("cost_", "effect_", "param_")) for name in rows_of(draws.content)[0]
    )
    again = api.run({"kind": "decision", "psa": {"csv": draws.text}, "thresholds": [5000, 20000]})
    assert again["tables"]["ceac"] == tables["ceac"]
    assert [row["evpi"] for row in again["tables"]["evpi"]] == pytest.approx(
        [row["evpi"] for row in tables["evpi"]]
    )


def test_every_format_holds_the_same_draws(database, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_VALUES", 60)
    names = ("tau", 'd[a/b, "é"\n]', "d[]]", "d", "cost_a/b", "cost_a_b", "effect_. ")
    values = np.random.default_rng(1).normal(size=(len(names), 30))
    stored = Outcome(outcome(1).result, Draws(names, values, chains=3))
    with database.write() as connection:
        result_id = results.save(connection, workspace="w", reuse_key="k", outcome=stored)
    draws = results.draws(database, result_id=result_id)
    files = {extension: b"".join(write(draws)) for extension, (_, write) in FORMATS.items()}
    expected = np.vstack([*np.divmod(np.arange(30), 10), values])

    header, *rows = rows_of(files["csv"])
    assert header == ["chain", "draw", *names]
    assert (expected == np.array(rows, float).T).all()

    table = pq.read_table(io.BytesIO(files["parquet"]))
    assert table.column_names == header
    assert (np.array([column.to_numpy() for column in table.columns]) == expected).all()

    posterior = xarray.open_dataset(io.BytesIO(files["nc"]), group="posterior", engine="h5netcdf")
    by_chain = dict(zip(names, values.reshape(-1, 3, 10), strict=True))
    for label in posterior["d_label"].values:
        assert (posterior["d"].sel(d_label=label).values == by_chain.pop(f"d[{label}]")).all()
    for variable in posterior.drop_vars("d").values():
        assert (variable.values == by_chain.pop(variable.attrs["long_name"])).all()
    assert not by_chain
