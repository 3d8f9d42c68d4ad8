# The extraction service with a broker and a store, for one machine. Every port is on loopback.
# Set STACK_PASSWORD (8 or more letters and digits) before the first start if others use the machine.
name: docmill

services:
  docmill:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    image: docmill:0.1.0
    environment:
      DOCMILL_BROKER_URL: amqp://docmill:${STACK_PASSWORD:-docmill-local}@rabbitmq:5672
      DOCMILL_S3_ENDPOINT: http://minio:9000
      DOCMILL_S3_ACCESS_KEY: docmill
      DOCMILL_S3_SECRET_KEY: ${STACK_PASSWORD:-docmill-local}
    ports: ["127.0.0.1:8080:8080"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s  # stop_timeout_seconds, and 10 more
    restart: unless-stopped
    depends_on:
      rabbitmq: {condition: service_healthy}
      minio: {condition: service_started}

  rabbitmq:
    image: rabbitmq:4.2-management
    hostname: rabbitmq  # its data is filed under this name
    environment:
      RABBITMQ_DEFAULT_USER: docmill
      RABBITMQ_DEFAULT_PASS: ${STACK_PASSWORD:-docmill-local}
    ports: ["127.0.0.1:5672:5672", "127.0.0.1:15672:15672"]
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    restart: unless-stopped
    healthcheck:
      # Not rabbitmq-diagnostics: run as root during the first start, it leaves a cookie that the broker cannot read.
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/5672"]
      interval: 5s
      retries: 30

  minio:
    # MinIO no longer publishes images, so this one installs the conda-forge package that the tests use.
    build:
      dockerfile_inline: |
        FROM mambaorg/micromamba:2
        USER root
        RUN micromamba install --yes --name base --channel conda-forge minio-server && micromamba clean --all --yes
        ENTRYPOINT ["/opt/conda/bin/minio"]
    command: [server, /data]
    environment:
      MINIO_ROOT_USER: docmill
      MINIO_ROOT_PASSWORD: ${STACK_PASSWORD:-docmill-local}
      MINIO_UPDATE: "off"
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["minio:/data"]
    restart: unless-stopped

volumes:
  rabbitmq:
  minio:
