"""Pushes jobs through servers that are killed, frozen and restarted, and checks every one.

    python -m benchmarks.faults [--jobs 200] [--workers 3] [cluster|serve]

Every server is started here, on loopback. The networks are simulated.
"""

import argparse
import json
import os
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import httpx
import numpy as np
import psutil
import redis

from tests.cluster import cluster, until_ready
from tests.daemons import until
from tests.jobs_to_post import decision, network
from tests.processes import alive, server
from tests.support import run_spec

SETTINGS = {"lease_seconds": 4, "warm_kinds": "meta_analysis,decision"}
# The database itself notes each time that a job is given a final status.
ENDS = "AFTER UPDATE OF status ON jobs FOR EACH ROW WHEN (new.status NOT IN ('queued', 'running'))"
NOTE_END = "BEGIN INSERT INTO ends VALUES (new.id);"


def waves(jobs, count):
    """Each wave opens with a slower fit, for a fault to hit. Every fourth job has a child."""
    for places in np.array_split(range(jobs), count):
        slow = [network(sampling={"ess": 75_000})]
        yield slow + [network() if at % 4 else decision(network()) for at in places[1:]]


class Client:
    """Does as a careful program would: it retries under one Idempotency-Key, at any gateway."""

    def __init__(self, gateways):
        self.gateways, self.accepted, self.retries = gateways, {}, 0

    def post(self, spec):
        turn = len(self.accepted)

        def attempt():
            gateway = self.gateways[(turn + self.retries) % len(self.gateways)]
            try:
                answer = gateway.post("/v1/jobs", json=spec, headers={"Idempotency-Key": str(turn)})
                assert answer.status_code in (202, 503), answer.text
                if answer.status_code == 202:
                    return answer.json()["id"]
            except httpx.TransportError:
                pass
            self.retries += 1

        self.accepted[until(attempt)] = spec

    def post_during(self, fault, wave):
        def post_all():
            for spec in wave:
                self.post(spec)
                time.sleep(0.02)

        with ThreadPoolExecutor(1) as thread:
            posting = thread.submit(post_all)
            fault()
            posting.result()

    def verify(self, sql):
        for job_id, spec in self.accepted.items():
            undisturbed = json.loads(run_spec(spec).result.model_dump_json())
            assert self.gateways[0].result(job_id)["tables"] == undisturbed["tables"], job_id
        stored = len(self.accepted) + sum("sources" in spec for spec in self.accepted.values())
        for count in ("jobs", "results", "ends", "(SELECT DISTINCT id FROM ends) AS ended"):
            assert sql(f"SELECT count(*) FROM {count}") == [(stored,)], count
        ((again,),) = sql("SELECT count(*) FROM jobs WHERE attempt > 1")
        counts = {"accepted": len(self.accepted), "with children": stored}
        return counts | {"run again": again, "posts retried": self.retries}


def _kill_outright(role):
    family = role.family()
    role.process.kill()
    role.process.wait()
    until(lambda: not any(map(alive, family)))


class ClusterFaults:
    def __init__(self, servers, workers):
        self.servers = servers
        self.workers = [servers.worker() for _ in range(workers)]
        self.scheduler = servers.scheduler()
        self.gateways = [servers.gateway(), servers.gateway()]
        until_ready(self.gateways[0], *self.workers)

    def _frozen_mid_job(self):
        """A process, stopped while it holds a job that no fault has hit yet; and that job."""
        first = "SELECT id FROM jobs WHERE status = 'running' AND attempt = 1"
        first += " AND worker NOT LIKE 'spare%' AND progress IS NOT NULL"

        def caught():
            for (job_id,) in self.servers.sql(first):
                process = self.servers.process_of(job_id)
                process.suspend()
                if (job_id,) in self.servers.sql(first):
                    return process, job_id
                process.resume()

        return until(caught, tolerating=psutil.NoSuchProcess)

    def _until_taken_again(self, job_id):
        until(lambda: self.servers.sql("SELECT 1 FROM jobs WHERE id = %s AND attempt > 1", job_id))

    def kill_a_workers_process(self):
        process, job_id = self._frozen_mid_job()
        process.kill()
        self._until_taken_again(job_id)

    def freeze_a_worker_past_its_lease(self):
        process, job_id = self._frozen_mid_job()
        process.parent().suspend()
        self._until_taken_again(job_id)
        process.parent().resume()
        process.resume()

    def kill_a_whole_worker(self):
        process, job_id = self._frozen_mid_job()
        (worker,) = [each for each in self.workers if each.process.pid == process.ppid()]
        _kill_outright(worker)
        self._until_taken_again(job_id)

    def kill_both_gateways_and_the_scheduler(self):
        time.sleep(0.05)
        for role in (*(gateway.role for gateway in self.gateways), self.scheduler):
            _kill_outright(role)
        self.scheduler = self.servers.scheduler()
        self.gateways[:] = [self.servers.gateway(), self.servers.gateway()]

    def empty_redis(self):
        with redis.Redis.from_url(self.servers.settings["broker_url"]) as client:
            until(lambda: client.llen("htafit"))
            client.flushall()

    def restart_redis(self):
        self.servers.redis.stop()
        time.sleep(1)
        self.servers.redis.start()

    def restart_postgresql(self):
        process, _ = self._frozen_mid_job()
        self.servers.postgresql.stop()
        process.resume()
        time.sleep(1)
        self.servers.postgresql.start()


def through_a_cluster(jobs, workers):
    with cluster(**SETTINGS) as servers:
        servers.sql("CREATE TABLE ends (id text)")
        body = f"$$ {NOTE_END} RETURN new; END $$"
        servers.sql(f"CREATE FUNCTION note_end() RETURNS trigger LANGUAGE plpgsql AS {body}")
        servers.sql(f"CREATE TRIGGER note_end {ENDS} EXECUTE FUNCTION note_end()")
        can = ClusterFaults(servers, workers)
        faults = [
            can.kill_a_workers_process,
            can.freeze_a_worker_past_its_lease,
            can.kill_both_gateways_and_the_scheduler,
            can.kill_a_whole_worker,
            can.empty_redis,
            can.restart_redis,
            can.restart_postgresql,
        ]
        client = Client(can.gateways)
        for fault, wave in zip(faults, waves(jobs, len(faults)), strict=True):
            client.post_during(fault, wave)
        return client.verify(servers.sql)


def through_serve(jobs, workers, kills=3):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:

        def sql(statement):
            with closing(sqlite3.connect(Path(folder, "htafit.sqlite"), timeout=60)) as connection:
                return connection.execute(statement).fetchall()

        def start():
            return stack.enter_context(server("--workers", workers, data_dir=folder, **SETTINGS))

        def kill(began):
            busy = "SELECT 1 FROM jobs WHERE status = 'running' AND attempt = 1"
            busy += f" AND started_at > {began}"  # Not a job that the last server left.
            until(lambda: sql(f"{busy} AND progress ->> 'done' > 0"))
            _kill_outright(client.gateways[0].role)
            client.gateways[0] = start()

        client = Client([start()])
        sql("CREATE TABLE ends (id text)")
        sql(f"CREATE TRIGGER note_end {ENDS} {NOTE_END} END")
        for wave in waves(jobs, kills):
            client.post_during(partial(kill, time.time()), wave)
        return client.verify(sql)


if __name__ == "__main__":
    runs = {"cluster": through_a_cluster, "serve": through_serve}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=runs)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--workers", type=int, default=3)
    options = parser.parse_args()
    for name in [options.only] if options.only else runs:
        counts = runs[name](options.jobs, options.workers)
        print(f"{name}: every job ended once, with undisturbed numbers: {counts}")
