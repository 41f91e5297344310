"""The roles of docker-compose.yml as processes, on a PostgreSQL and a Redis of their own."""

from contextlib import ExitStack, contextmanager

import psutil
import psycopg

from tests import daemons
from tests.daemons import until
from tests.processes import htafit, role, server


class Cluster:
    def __init__(self, stack, settings):
        self._stack = stack
        self.new_database, self.postgresql = stack.enter_context(daemons.postgresql_server())
        broker_url, self.redis = stack.enter_context(daemons.redis_server())
        self.settings = {"database_url": self.new_database(), "broker_url": broker_url, **settings}
        migration = htafit("migrate", **self.settings)
        assert migration.returncode == 0, migration.stderr

    def gateway(self):
        return self._stack.enter_context(server("--workers", 0, **self.settings))

    def scheduler(self, **settings):
        return self._stack.enter_context(role("scheduler", **self.settings | settings))

    def worker(self, **settings):
        command = ("worker", "--concurrency", 1)
        return self._stack.enter_context(role(*command, **self.settings | settings))

    def sql(self, statement, *values):
        with psycopg.connect(self.settings["database_url"], autocommit=True) as connection:
            rows = connection.execute(statement, values or None)
            return rows.fetchall() if rows.description else None

    def process_of(self, job_id):
        ((name,),) = self.sql("SELECT worker FROM jobs WHERE id = %s", job_id)
        return psutil.Process(int(name.rpartition("-")[2]))


@contextmanager
def cluster(**settings):
    with ExitStack() as stack:
        yield Cluster(stack, settings)


def until_ready(api, *workers):
    def ready():
        for worker in workers:
            assert worker.process.poll() is None, worker.log.read_text()
        return len(api.get("/health/workers").json()["workers"]) >= len(workers)

    until(ready)
