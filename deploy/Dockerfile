# docker build -f deploy/Dockerfile --build-arg VERSION=$(git describe --always) -t paddock .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -buildvcs=false -ldflags "-s -w -X paddock/internal/base/version.release=$VERSION" -o bin/ ./cmd/...

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/ /usr/local/bin/
ENV PATH=/usr/local/bin A4_LISTEN=:8080 A4_METRICS_LISTEN=:9100
USER 65532:65532
EXPOSE 8080 9100
CMD ["api"]
