import yaml
from typer.main import get_command

from cli.main import app
from tests.support import ROOT

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_only_the_gateway_is_published_and_there_is_no_default_password():
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["gateway"]
    assert SERVICES["postgres"]["environment"]["POSTGRES_PASSWORD"].startswith(
        "${POSTGRES_PASSWORD:?"
    )


def test_every_service_runs_a_command_that_exists():
    commands = [service["command"] for service in SERVICES.values() if "build" in service]
    assert sorted(name for name, *_ in commands) == ["migrate", "scheduler", "serve", "worker"]
    for name, *arguments in commands:
        get_command(app).commands[name].make_context(name, arguments)


def test_every_lasting_service_has_a_health_check_and_the_image_is_not_root():
    unchecked = [name for name, service in SERVICES.items() if "healthcheck" not in service]
    assert unchecked == ["migrate"]
    assert "\nUSER 10001\n" in (ROOT / "Dockerfile").read_text().rpartition("FROM")[2]
