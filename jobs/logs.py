"""How every long-running role logs."""

import logging


def start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    for package in ("cli", "jobs", "service", "store", "workers"):
        logging.getLogger(package).setLevel(logging.INFO)
