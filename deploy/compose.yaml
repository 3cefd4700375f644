# See docs/deployment.md. As it stands, this serves a simulated bench to this computer alone.
name: labctl
services:
  labctl:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # For a real bench, put its file in ./config and use: serve --bench /etc/labctl/bench.toml --host 0.0.0.0
    command: [serve, --sim, --host, 0.0.0.0]
    environment:
      LABCTL_DATABASE_URL: postgresql://labctl@database/labctl
      PGPASSWORD: ${LABCTL_DATABASE_PASSWORD:?choose a password for the database}
    ports: ["127.0.0.1:8765:8765"]
    volumes: ["home:/var/lib/labctl", "./config:/etc/labctl:ro"]
    depends_on:
      database: { condition: service_healthy }
    init: true
    stop_grace_period: 90s
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
  database:
    image: postgres:15
    environment:
      POSTGRES_USER: labctl
      POSTGRES_PASSWORD: ${LABCTL_DATABASE_PASSWORD:?choose a password for the database}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, labctl]
      interval: 5s
      retries: 12
    restart: unless-stopped
volumes:
  home:
  database:
