"""The service under load. Every server is started here, on loopback. The networks are simulated.

    python -m benchmarks.load latency      # 500 long polls and 100,000 jobs, against an idle server
    python -m benchmarks.load throughput   # two workers against one; needs two idle cores
    python -m benchmarks.load memory       # one worker over 2,000 jobs

Each runs `htafit serve` on SQLite or, with --cluster, the production roles.
"""

import argparse
import http.client
import json
import socket
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime

import numpy as np
import psutil
from sqlalchemy import insert, select

from store import jobs, tables
from store.database import Database
from tests.cluster import cluster, until_ready
from tests.daemons import PATIENCE, until
from tests.jobs_to_post import decision, example, network
from tests.processes import server

SETTINGS = {"warm_kinds": "meta_analysis,decision"}


@contextmanager
def deployed(clustered, workers):
    """Gives a client, the database's URL, and the processes that run jobs."""
    if clustered:
        with cluster(**SETTINGS) as servers:
            api, roles = servers.gateway(), [servers.worker() for _ in range(workers)]
            servers.scheduler()
            until_ready(api, *roles)
            yield api, servers.settings["database_url"], [p for r in roles for p in r.family()]
        return
    with (
        tempfile.TemporaryDirectory() as folder,
        server("--workers", workers, "--warm", data_dir=folder, **SETTINGS) as api,
    ):
        until(lambda: len(api.get("/health/workers").json()["workers"]) == workers)
        yield api, f"sqlite:///{folder}/htafit.sqlite", api.role.workers()


def store_copies(url, job_id, count):
    """Of a job that has ended, with its spec."""
    with closing(Database(url)) as database, database.write() as connection:
        ids = [jobs.new_id() for _ in range(count)]
        for table in (tables.jobs, tables.job_specs, tables.job_inputs):
            key = "id" if table is tables.jobs else "job_id"
            row = dict(connection.execute(select(table).filter_by(**{key: job_id})).one()._mapping)
            row.pop("number", None)
            for start in range(0, count, 5000):
                copies = [row | {key: each} for each in ids[start : start + 5000]]
                connection.execute(insert(table), copies)
        if not database.is_sqlite:
            connection.exec_driver_sql("ANALYZE")  # As autovacuum would have, in time.


def open_polls(stack, api, count):
    for _ in range(count):
        poll = stack.enter_context(socket.create_connection((api.base_url.host, api.base_url.port)))
        path = f"/v1/jobs/{api.submit(network())}?wait=300"
        poll.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    until(lambda: f"htafit_long_polls {count}.0" in api.get("/metrics").text)


def time_calls(api, seconds, rounds):
    """Each round ends a job too, which has the gateway look at every long poll."""
    with closing(http.client.HTTPConnection(api.base_url.host, api.base_url.port)) as connection:

        def call(name, method, path, body=None):
            start = time.perf_counter()
            connection.request(method, path, body)
            answer = connection.getresponse()
            content = answer.read()
            seconds[name].append(time.perf_counter() - start)
            assert answer.status < 300, content
            return json.loads(content)

        for _ in range(rounds):
            links = call("submit", "POST", "/v1/jobs", json.dumps(network()))["links"]
            call("list", "GET", "/v1/jobs")
            call("list, filtered", "GET", "/v1/jobs?kind=decision&status=failed")
            call("cancel", "POST", links["cancel"])
            call("poll", "GET", links["self"])


def latency(clustered):
    with ExitStack() as stack:
        apis = []
        for stored, polls in ((100, 0), (100_000, 500)):
            api, url, _ = stack.enter_context(deployed(clustered, 0))
            first = api.submit(network())
            api.post(f"/v1/jobs/{first}/cancel")
            store_copies(url, first, stored)
            open_polls(stack, api, polls)
            time_calls(api, defaultdict(list), 20)
            apis.append(api)
        idle, loaded = defaultdict(list), defaultdict(list)
        for _ in range(30):  # In turns, so that both meet the same noise.
            for api, seconds in zip(apis, (idle, loaded), strict=True):
                time_calls(api, seconds, 10)
        assert "htafit_long_polls 500.0" in apis[1].get("/metrics").text
    print(f"{'ms':15} {'idle':>6} {'loaded':>6} ratio   95th: idle loaded ratio")
    for name in idle:
        (a, a95), (b, b95) = (1000 * np.quantile(s[name], [0.5, 0.95]) for s in (idle, loaded))
        print(f"{name:15} {a:6.2f} {b:6.2f} {b / a:5.2f} {a95:12.2f} {b95:6.2f} {b95 / a95:5.2f}")


def run_batch(api, specs):
    """Seconds from the first job's acceptance to the last one's end."""
    ended = [api.job(job_id, PATIENCE) for job_id in [api.submit(spec) for spec in specs][::-1]]
    assert {job["status"] for job in ended} == {"succeeded"}
    last = max(datetime.fromisoformat(job["finished_at"]) for job in ended)
    return (last - datetime.fromisoformat(ended[-1]["created_at"])).total_seconds()


def throughput(clustered, count=200):
    smoking, rates = example()["sources"].popitem()[1], {}
    for workers in (1, 2):
        with deployed(clustered, workers) as (api, _, _):
            run_batch(api, [smoking | {"seed": seed} for seed in range(10)])
            batch = [smoking | {"seed": 10 + seed} for seed in range(count)]
            psutil.cpu_percent()
            rates[workers] = count / run_batch(api, batch)
            print(f"{workers}: {rates[workers]:.1f} jobs/s; machine {psutil.cpu_percent()}% busy")
    print(f"ratio {rates[2] / rates[1]:.2f}")


def memory(clustered, count=2000, step=200):
    with deployed(clustered, 1) as (api, _, processes):
        for done in range(step, count + 1, step):
            # A decision and its nested fit are two jobs.
            fits = [network(labels="ABCDE"[: 3 + at % 3]) for at in range(step * 3 // 4)]
            run_batch(api, [spec if at % 3 else decision(spec) for at, spec in enumerate(fits)])
            resident = sum(process.memory_info().rss for process in processes)
            print(f"{done:5} jobs: {resident / 2**20:.1f} MiB", flush=True)


if __name__ == "__main__":
    measures = {each.__name__: each for each in (latency, throughput, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--cluster", action="store_true")
    options = parser.parse_args()
    measures[options.measure](options.cluster)
