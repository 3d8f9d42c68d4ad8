# From the project's root: docker build -f deploy/Dockerfile -t docmill:0.1.0 .
FROM python:3.11-slim-bookworm AS build
# For the AMQP 1.0 library and docmill's own compiled loops.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
RUN pip install --no-cache-dir 'uv<1'
WORKDIR /source
COPY pyproject.toml requirements.lock hatch_build.py README.md LICENSE ./
COPY src src
# The decoder in `heic` is under the LGPL, and its codec is patented. Leave that extra out if either is a concern.
ARG EXTRAS="amqp,otel,heic"
RUN python -m venv --without-pip /opt/docmill \
    && uv pip install --no-cache --python /opt/docmill --compile-bytecode --constraint requirements.lock ".[$EXTRAS]"

FROM python:3.11-slim-bookworm
# Tesseract's data, for ocr_engine=tesseract and the languages that RapidOCR lacks.
ARG LANGUAGE_PACKAGES="tesseract-ocr-eng"
# tini collects the processes that a killed child leaves behind.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini $LANGUAGE_PACKAGES \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /nonexistent docmill \
    && install --directory --owner docmill --group docmill /data
COPY --from=build /opt/docmill /opt/docmill
ENV PATH=/opt/docmill/bin:$PATH \
    DOCMILL_LOG_FILE=none \
    DOCMILL_HTTP_HOST=0.0.0.0 \
    DOCMILL_HTTP_PORT=8080
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /data
EXPOSE 8080
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import os, http.client as h; c = h.HTTPConnection('127.0.0.1', int(os.environ['DOCMILL_HTTP_PORT'])); c.request('GET', '/health/ready'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["tini", "--", "docmill"]
CMD ["serve"]
