import asyncio

from service import watcher
from store import lifecycle
from store.listener import listen
from tests.daemons import PATIENCE
from tests.toy import queue


def test_an_end_wakes_its_own_waiters_without_polling(database, monkeypatch):
    monkeypatch.setattr(watcher, "POLL_SECONDS", 3600)
    ending, other = queue(database), queue(database)

    async def wait():
        watching = watcher.Watcher(database)
        listening = asyncio.Event()
        tasks = [asyncio.create_task(watching.run())]
        if not database.is_sqlite:
            tasks.append(
                asyncio.create_task(listen(database, lambda: (listening.set(), watching.wake())))
            )
            await listening.wait()
        with watching.watching(ending.id) as ended, watching.watching(other.id) as other_ended:
            await asyncio.sleep(0.05)
            assert not ended.is_set()
            with database.write() as connection:
                lifecycle.cancel(connection, ending)
            if database.is_sqlite:
                await asyncio.to_thread(watching.wake)
            await ended.wait()
            assert not other_ended.is_set()

    asyncio.run(asyncio.wait_for(wait(), PATIENCE))
