# Included by the Makefile, whose `modules` target writes dist/egress.wasm and dist/ingress.wasm.

.PHONY: images push

images: modules ## Write an OCI image of each filter to dist/images
	istio/images/build.sh

push: images ## Push the images to REGISTRY=host/path and pin their digests in istio/base/images.env
	istio/images/push.sh
