"""The gateway's application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from service import (
    dataset_routes,
    health_routes,
    history_routes,
    job_routes,
    report_routes,
    result_routes,
    schedule_routes,
)
from service.browser.routes import ROUTERS as PAGES
from service.context import Gateway
from service.observed import Observed
from service.openapi import describe
from service.problems import answer_with_problems


def create_app(gateway: Gateway) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(gateway.watcher.run())]
        if not gateway.database.is_sqlite:
            from store.listener import listen

            tasks.append(asyncio.create_task(listen(gateway.database, gateway.watcher.wake)))
        yield
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    app = FastAPI(
        title="htafit",
        version=version("htafit"),
        summary="Bayesian health technology assessment: post a spec, poll for the result.",
        lifespan=lifespan,
        # FastAPI's own pages would run scripts from another host beside users' data.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        # Else each request looks for OpenTelemetry providers, and there are none.
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.gateway = gateway
    for routes in (job_routes, result_routes, report_routes, health_routes):
        app.include_router(routes.router)
    for routes in (history_routes, dataset_routes, schedule_routes):
        app.include_router(routes.router)
    for pages in PAGES:
        app.include_router(pages)
    answer_with_problems(app)
    app.add_middleware(Observed, metrics=gateway.metrics)
    if origins := gateway.settings.cors_origins:
        # Without credentials: another origin sends a key, and is never lent a session.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=("GET", "POST", "PUT", "PATCH", "DELETE"),
            allow_headers=("Authorization", "Idempotency-Key", "If-None-Match", "X-Request-Id"),
            expose_headers=(
                "Content-Disposition",
                "ETag",
                "Location",
                "Retry-After",
                "X-Request-Id",
            ),
            allow_private_network=True,
        )
    app.openapi = cache(lambda: describe(app))  # type: ignore[method-assign]
    return app
