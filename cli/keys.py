"""`htafit keys`."""

import re
from datetime import UTC, datetime

from cli.common import INVALID, opened, printable, read_settings, say, stop
from store import keys


def create(workspace: str, name: str, read_only: bool) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", workspace):
        stop("A workspace's name is up to 64 letters, digits, dots, dashes or _.", INVALID)
    with opened(read_settings()) as database, database.write() as connection:
        key_id, key = keys.create(
            connection, workspace=workspace, name=printable(name), read_only=read_only
        )
    say(f"Key {key_id}, for the workspace {workspace}. It is shown only this once:")
    print(key)


def show() -> None:
    with opened(read_settings()) as database, database.read() as connection:
        found = keys.list_all(connection)
    width = max(map(len, ["workspace", *(key.workspace for key in found)]))
    print(f"{'id':12}  {'workspace':{width}}  {'created':10}  {'access':10}  {'status':7}  name")
    for key in found:
        created = datetime.fromtimestamp(key.created_at, UTC).date()
        status = "active" if key.revoked_at is None else "revoked"
        access = "read-only" if key.read_only else "read-write"
        line = f"{key.id}  {key.workspace:{width}}  {created}  {access:10}  {status:7}  {key.name}"
        print(line.rstrip())


def revoke(key_or_id: str) -> None:
    key_id = key_or_id.removeprefix("hta_").partition("_")[0]
    with opened(read_settings()) as database, database.write() as connection:
        if not keys.revoke(connection, key_id=key_id):
            stop(f"There is no key {key_id}. See `htafit keys list`.", INVALID)
    say(f"Key {key_id} is revoked.")
