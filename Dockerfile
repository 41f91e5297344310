FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv
COPY . /source
RUN uv venv /opt/htafit \
    && uv pip install --python /opt/htafit --no-cache --compile-bytecode /source

FROM python:3.12-slim
RUN useradd --create-home --uid 10001 htafit
COPY --from=build /opt/htafit /opt/htafit
ENV PATH=/opt/htafit/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/htafit
# Into this user's cache, so that a worker starts without compiling.
RUN htafit warm
EXPOSE 8000
ENTRYPOINT ["htafit"]
CMD ["serve", "--host", "0.0.0.0"]
