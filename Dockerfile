# One image for the command line and for Beam's workers. See docs/deploy.md.
ARG GO_IMAGE=golang:1.26-bookworm
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${MICROMAMBA_IMAGE} AS micromamba

FROM ${GO_IMAGE} AS build
COPY --from=micromamba /bin/micromamba /usr/local/bin/
# go.mod may ask for a later Go than the image has.
ENV GOTOOLCHAIN=auto
WORKDIR /src
COPY . .
RUN make build && scripts/env scripts/image/assemble /image

FROM ${BASE_IMAGE}
COPY --from=build /image/ /
RUN useradd --uid 10001 --create-home winnow && install --directory --owner winnow /project
# Beam runs the binary that comes with a job from a temporary folder, away from its libraries.
ENV PATH=/opt/winnow/bin:$PATH LD_LIBRARY_PATH=/opt/winnow/lib/winnow
USER 10001
WORKDIR /project
ENTRYPOINT ["/opt/winnow/bin/entrypoint"]
