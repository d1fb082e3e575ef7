# Both stages run on the builder's platform: our code is plain JavaScript, and koffi comes prebuilt for each target.
FROM --platform=$BUILDPLATFORM node:24-slim AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts/build.js scripts/bundle.js scripts/
COPY src src
RUN npm run build
RUN find dist -type f \( -name '*.d.ts' -o -name '*.map' \) -delete

FROM --platform=$BUILDPLATFORM node:24-slim AS modules
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
ARG TARGETARCH
RUN npm ci --omit=dev --os=linux --cpu="$(echo "$TARGETARCH" | sed s/amd64/x64/)" --ignore-scripts --no-audit --no-fund
# npm passes over an optional package that it cannot fetch, which would leave the image on dgram.
RUN ls node_modules/@koromix/koffi-linux-*/linux_*/koffi.node
RUN rm -rf node_modules/@koromix/*/musl_*
RUN find node_modules -type f \( -name '*.d.ts' -o -name '*.d.[cm]ts' -o -name '*.map' \) -delete

FROM gcr.io/distroless/nodejs24-debian13:nonroot
LABEL org.opencontainers.image.title=gslb-lite org.opencontainers.image.licenses=Apache-2.0
WORKDIR /app
COPY --from=modules /src/node_modules node_modules
COPY --from=build /src/package.json ./
COPY --from=build /src/dist dist
COPY LICENSE ./
ENV NODE_ENV=production
# Otherwise glibc keeps what each of V8's threads has freed, which is 20 MB at 10,000 routes.
ENV MALLOC_ARENA_MAX=1 MALLOC_MMAP_THRESHOLD_=131072
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
EXPOSE 5353/udp 5353/tcp 5380/tcp 8080/tcp
# Without the first flag, Node 24 collects no young garbage while it marks: up to 40 MB in a drain of 10,000 routes.
# Without the second, its costliest compiler competes with a change to every host, in the `orders` benchmark.
# Without the third, four compilers work at once, and leave up to 10 MB for each DNS thread, in `dns-threads`.
ENTRYPOINT ["/nodejs/bin/node", "--no-separate-gc-phases", "--invocation-count-for-turbofan=20000", "--v8-pool-size=1", "/app/dist/cli/main.js"]
CMD ["run"]
