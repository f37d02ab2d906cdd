FROM python:3.11.14-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY src src
COPY models models
COPY replay replay
COPY stream_app stream_app
RUN python -m venv /opt/shillwatch \
    && /opt/shillwatch/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.11.14-slim-bookworm
RUN useradd --uid 10001 --create-home --home-dir /var/lib/shillwatch shillwatch
COPY --from=build /opt/shillwatch /opt/shillwatch
COPY scripts/with-token /usr/local/bin/
ENV PATH=/opt/shillwatch/bin:$PATH PYTHONUNBUFFERED=1
USER 10001
WORKDIR /var/lib/shillwatch
CMD ["shillwatch", "worker"]
