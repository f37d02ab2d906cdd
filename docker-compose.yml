# One machine: Kafka, Redis, a worker, and the API with its console. See docs/deployment.md.

x-shillwatch: &shillwatch
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    kafka: {condition: service_healthy}
    redis: {condition: service_healthy}

x-servers: &servers
  SHILLWATCH_KAFKA: kafka:19092
  SHILLWATCH_REDIS: redis://redis:6379/0
  SHILLWATCH_NAMESPACE: ${SHILLWATCH_NAMESPACE:-shillwatch}

x-service: &service
  restart: unless-stopped
  stop_grace_period: 30s
  logging:
    driver: local # rotates, unlike the default

x-health: &health
  interval: 10s
  timeout: 10s
  retries: 6
  start_period: 60s

services:
  kafka:
    <<: *service
    image: apache/kafka:4.1.2
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A lone broker has no replica to recover from, so it confirms only what is on disk.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: "1"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    healthcheck:
      <<: *health
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]

  # It has no password, so no port is published: only these containers reach it.
  redis:
    <<: *service
    image: redis:7.4.7-alpine
    command: redis-server --appendonly yes --appendfsync always --maxmemory-policy noeviction
    volumes: ["redis:/data"]
    healthcheck:
      <<: *health
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  worker:
    <<: [*shillwatch, *service]
    command: shillwatch worker --metrics-host 0.0.0.0 --metrics-port 9464
    environment: *servers
    ports: ["127.0.0.1::9464"] # any free port, so that workers can be scaled
    volumes: ["files:/var/lib/shillwatch"]
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen('http://127.0.0.1:9464/healthz', timeout=5)

  serve:
    <<: [*shillwatch, *service]
    command: with-token token shillwatch serve --host 0.0.0.0 --port 8000
    environment:
      <<: *servers
      SHILLWATCH_TOKEN: ${SHILLWATCH_TOKEN:-}
      SHILLWATCH_ALLOWED_HOSTS: serve,${SHILLWATCH_ALLOWED_HOSTS:-}
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["token:/var/lib/shillwatch"]
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=5)

  demo:
    <<: *shillwatch
    profiles: [demo]
    working_dir: /tmp
    command: sh -c "shillwatch simulate --reviews 20000 --out demo && shillwatch send demo/events.jsonl"
    environment: *servers

volumes:
  kafka:
  redis:
  files:
  token:
