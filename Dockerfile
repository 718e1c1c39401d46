FROM --platform=$BUILDPLATFORM node:22-bookworm-slim AS app
WORKDIR /src/ui
COPY ui/package.json ui/package-lock.json ./
RUN npm ci --no-audit --no-fund
COPY ui/ ./
RUN npm run build

FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
COPY --from=app /src/internal/webapp/static/app internal/webapp/static/app
ARG TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.version=$VERSION" \
        -o bin/potok ./cmd/potok \
    && deploy/rootfs.sh bin/potok /rootfs \
    && cp internal/webapp/static/app/licenses.txt /rootfs/usr/share/doc/potok/

FROM scratch
COPY --from=build /rootfs/ /
ENV PATH=/usr/local/bin POTOK_LISTEN=:8080 POTOK_GRPC_LISTEN=:26500
USER 65532:65532
# Without POTOK_DATABASE, the SQLite store and its key are in /data/potok-data.
WORKDIR /data
VOLUME /data
EXPOSE 8080 26500
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["potok", "health"]
ENTRYPOINT ["potok"]
CMD ["serve"]
