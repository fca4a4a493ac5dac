FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/kilearn \
    && /opt/kilearn/bin/pip install --no-cache-dir --constraint constraints.txt ".[scale]"

FROM python:3.11-slim-bookworm
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home kilearn \
    && install --directory --owner kilearn --mode 700 /data
COPY --from=build /opt/kilearn /opt/kilearn
ENV PATH=/opt/kilearn/bin:$PATH KILEARN_HOME=/data
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
CMD ["kilearn", "serve", "--host", "0.0.0.0", "--port", "8000"]
