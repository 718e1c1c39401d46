# Potok on PostgreSQL, at http://127.0.0.1:8080. docs/deployment.md says how to make the .env file beside this one.
name: potok

services:
  potok:
    build: ..
    environment:
      POTOK_DATABASE: postgres://potok@postgres/potok
      PGPASSWORD: ${POSTGRES_PASSWORD:?put a password for the database into .env}
      POTOK_SECRET_KEY: ${POTOK_SECRET_KEY:?put the output of openssl rand -hex 32 into .env, and keep a copy}
      POTOK_ADMIN_PASSWORD: ${POTOK_ADMIN_PASSWORD:?put the first password of the user admin into .env}
      POTOK_TIME_ZONE: ${POTOK_TIME_ZONE:-UTC}
    # Any other setting in that file, such as POTOK_PUBLIC_URL, is passed on.
    env_file:
      - path: .env
        required: false
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:26500:26500
    depends_on:
      postgres:
        condition: service_healthy
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    restart: unless-stopped

  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: potok
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # During its first start the server answers on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, potok]
      interval: 2s
      retries: 60
    shm_size: 256mb
    restart: unless-stopped

volumes:
  postgres:
