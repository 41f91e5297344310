import signal

import redis

from jobs.redis_broker import RedisBroker
from jobs.sweeper import sweep
from tests.toy import queue, toy


def test_only_missing_messages_are_sent_again(database, redis_server):
    url, _ = redis_server
    broker, client = RedisBroker(url), redis.Redis.from_url(url)
    queue(database, sources={"a": toy(), "b": toy()})
    for _ in range(3):
        sweep(database, broker)
        assert client.llen("htafit") == 2
        sweep(database, broker)
        assert client.llen("htafit") == 2
        client.lpop("htafit")


def test_a_frozen_or_dead_redis_is_reported_not_raised(redis_server):
    url, daemon = redis_server
    broker, process = RedisBroker(url), daemon.process
    assert broker.publish(["a"])
    assert broker.status().reachable
    process.send_signal(signal.SIGSTOP)
    assert not broker.publish(["b"])
    process.send_signal(signal.SIGCONT)
    assert broker.publish(["c"])
    process.kill()
    process.wait()
    assert not broker.publish(["d"])
    assert broker.backlog() is None
    assert not broker.status().reachable
