FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY migrations migrations
COPY src src
# Cargo.toml names this test, so the file has to exist.
COPY tests/integration/main.rs tests/integration/
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked && cp target/release/baton /baton

FROM debian:bookworm-slim
# The certificates are for models, tools and the encoder's download; curl is for the health check.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /data --no-create-home --shell /usr/sbin/nologin baton \
    && install -d -o baton -g baton /data
COPY --from=build /baton /usr/local/bin/baton
USER 10001
WORKDIR /data
VOLUME /data
ENV BATON_LISTEN=0.0.0.0:8080 \
    BATON_DATABASE=sqlite:///data/baton.db \
    BATON_CACHE_DIR=/data/cache
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=2m CMD ["curl", "-fsS", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["baton"]
CMD ["serve"]
