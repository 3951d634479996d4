# Istio's proxy image with the native module, as push.sh makes it. In the unpacked release archive:
#   docker buildx build -f istio/images/Dockerfile --platform linux/amd64,linux/arm64 \
#     --build-arg ISTIO=1.31 --build-arg PATCH=0 -t registry.example.com/mesh/jwt-split-proxyv2:1.31.0 --push dist/images
ARG HUB=registry.istio.io/release
ARG ISTIO=1.31
# The rest of the tag, such as 0-distroless.
ARG PATCH=0
FROM $HUB/proxyv2:$ISTIO.$PATCH

ARG ISTIO
ARG TARGETARCH
# There is no layer for an Istio that the module was not built for, so that build fails.
ADD native-$ISTIO-$TARGETARCH.tar /
# istio-agent makes node metadata of this, which the EnvoyFilters match.
ENV ISTIO_META_JWT_SPLIT=native
