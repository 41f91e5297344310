"""The `htafit` command. Each subcommand imports what it needs only when it is called."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

# Tracebacks must not show local variables, which hold users' data and passwords.
app = typer.Typer(
    help="Bayesian health technology assessment. Settings come from HTAFIT_* variables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
keys = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)
app.add_typer(keys, name="keys")


@app.command()
def run(
    spec: Annotated[Path, Argument(help="The spec, a JSON file; or a bundle.")],
    out: Annotated[
        Path | None, Option(help="Write result.json, tables/, figures/ and reports here.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result alone, as JSON.")] = False,
    reports: Annotated[bool, Option(help="With --out, draw the figures and reports.")] = True,
) -> None:
    """Run one job with no server. Exits 0 if done, 2 for invalid input, 1 if it failed."""
    from cli.run import run_file

    run_file(spec, out, as_json, reports)


@app.command()
def bundle(
    job: Annotated[str, Argument(help="The job's id.")],
    file: Annotated[Path, Argument(help="The zip file to create.")],
    workspace: Annotated[str, Option()] = "default",
) -> None:
    """Write a stored job's spec, data, versions and results, for `htafit run` to repeat."""
    from cli.bundles import write_bundle

    write_bundle(job, file, workspace)


@app.command()
def compare(
    before: Annotated[str, Argument(help="The earlier job's id.")],
    after: Annotated[str, Argument(help="The later job's id.")],
    workspace: Annotated[str, Option()] = "default",
) -> None:
    """Print what changed from one stored job to another, as JSON."""
    from cli.bundles import compare

    compare(before, after, workspace)


@app.command()
def serve(
    host: Annotated[str, Option(help="Any address but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    workers: Annotated[
        int | None,
        Option(min=0, help="Local workers. By default one a core, up to 4; none with a broker."),
    ] = None,
    warm: Annotated[bool, Option(help="Load every model now, not on first use.")] = False,
) -> None:
    """Serve the HTTP API, with a scheduler and local workers unless a broker is set."""
    from cli.serve import serve

    serve(host, port, workers, warm)


@app.command()
def worker(
    concurrency: Annotated[
        int | None, Option(min=1, help="Jobs at a time. By default one a core.")
    ] = None,
) -> None:
    """Run jobs from Redis, as a Celery worker."""
    from cli.roles import work

    work(concurrency)


@app.command()
def scheduler() -> None:
    """Run schedules, and requeue jobs whose worker or message was lost."""
    from cli.roles import schedule

    schedule()


@app.command()
def migrate() -> None:
    """Create the database's tables, or bring them up to date."""
    from cli.roles import migrate

    migrate()


@app.command()
def warm() -> None:
    """Compile every model into this user's cache."""
    from cli.roles import warm

    warm()


@keys.command("create")
def create_key(
    workspace: Annotated[str, Option(help="Keys of one workspace share its jobs.")] = "default",
    name: Annotated[str, Option(help="A note of who holds the key.")] = "",
    read_only: Annotated[
        bool, Option("--read-only", help="The key can read and validate, but change nothing.")
    ] = False,
) -> None:
    """Print a new key. From the first one on, every call to /v1 needs a key."""
    from cli.keys import create

    create(workspace, name, read_only)


@keys.command("list")
def list_keys() -> None:
    """List the keys' ids. The keys themselves are not stored."""
    from cli.keys import show

    show()


@keys.command("revoke")
def revoke_key(key_id: Annotated[str, Argument(help="The key's id, or the key.")]) -> None:
    """Refuse a key from now on."""
    from cli.keys import revoke

    revoke(key_id)
