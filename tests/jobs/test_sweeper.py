import signal

import redis

from jobs.redis_broker import RedisBroker
from jobs.sweeper import sweep
from tests.toy import queue, toy


def make_overdue(database):
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE jobs SET republish_at = 0, created_at = created_at - 60")


def test_a_lost_message_is_sent_again_but_not_at_every_sweep(database, redis_server):
    url, _ = redis_server
    broker, client = RedisBroker(url), redis.Redis.from_url(url)
    parent = queue(database, sources={"a": toy()})
    sweep(database, broker)
    assert client.llen("htafit") == 0
    make_overdue(database)
    sweep(database, broker)
    sweep(database, broker)
    (message,) = client.lrange("htafit", 0, -1)
    assert parent.needs["a"].encode() in message


def test_a_frozen_or_dead_redis_is_reported_not_raised(redis_server):
    url, process = redis_server
    broker = RedisBroker(url)
    assert broker.publish(["a"])
    assert broker.status().reachable
    process.send_signal(signal.SIGSTOP)
    assert not broker.publish(["b"])
    process.send_signal(signal.SIGCONT)
    assert broker.publish(["c"])
    process.kill()
    process.wait()
    assert not broker.publish(["d"])
    assert not broker.status().reachable
