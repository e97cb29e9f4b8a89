# Every part of the cluster shape on one machine, to try it out. Nothing here has a replica.
#
#   export LAURELS_ADMIN_KEY=$(openssl rand -hex 24) POSTGRES_PASSWORD=$(openssl rand -hex 24)
#   docker compose up --build
#
# Keep both values: the volumes outlive the containers. Only the API's port is published, on loopback.

name: laurels

x-laurels: &laurels
  build: .
  restart: unless-stopped
  stop_grace_period: 40s
  environment:
    LAURELS_ADMIN_KEY: ${LAURELS_ADMIN_KEY:?Set it to 32 or more random characters}
    LAURELS_DATABASE: postgresql://laurels:${POSTGRES_PASSWORD}@postgres/laurels
    LAURELS_VALKEY: valkey://valkey-1:6379,valkey-2:6379,valkey-3:6379
    LAURELS_KAFKA: kafka:9092
    LAURELS_SHARDS: "3"
  depends_on:
    postgres: { condition: service_healthy }
    valkey-cluster: { condition: service_completed_successfully }
    kafka: { condition: service_healthy }

x-valkey: &valkey
  image: valkey/valkey:9
  restart: unless-stopped
  # It saves nothing: the index is rebuilt from PostgreSQL.
  command: [valkey-server, --cluster-enabled, "yes", --maxmemory-policy, noeviction, --save, ""]
  healthcheck:
    test: [CMD, valkey-cli, ping]
    interval: 2s

services:
  api:
    <<: *laurels
    command: [serve, --workers, "2"]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8080/readyz')"]
      interval: 5s
      start_period: 30s

  worker:
    <<: *laurels
    command: [serve, --no-http]

  postgres:
    image: postgres:18
    restart: unless-stopped
    command: [postgres, -c, shared_buffers=1GB, -c, max_wal_size=4GB]
    shm_size: 256mb
    environment:
      POSTGRES_USER: laurels
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to random letters and digits}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=laurels]
      interval: 2s
      retries: 30

  # Cluster nodes remember each other by address, so each keeps its own.
  valkey-1:
    <<: *valkey
    networks: { default: { ipv4_address: 172.29.80.11 } }
  valkey-2:
    <<: *valkey
    networks: { default: { ipv4_address: 172.29.80.12 } }
  valkey-3:
    <<: *valkey
    networks: { default: { ipv4_address: 172.29.80.13 } }

  valkey-cluster:
    image: valkey/valkey:9
    command:
      - sh
      - -c
      - >-
        valkey-cli -h valkey-1 cluster info | grep -q cluster_known_nodes:3 ||
        valkey-cli --cluster create 172.29.80.11:6379 172.29.80.12:6379 172.29.80.13:6379 --cluster-yes
    depends_on:
      valkey-1: { condition: service_healthy }
      valkey-2: { condition: service_healthy }
      valkey-3: { condition: service_healthy }

  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]
      interval: 10s
      timeout: 20s
      retries: 12

networks:
  default:
    ipam:
      config: [{ subnet: 172.29.80.0/24, ip_range: 172.29.80.128/25 }]

volumes:
  postgres:
  kafka:
