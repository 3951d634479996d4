# Included by the Makefile, whose `modules` target writes the modules to dist/.

.PHONY: images push

images: modules ## Write an OCI image of each module to dist/images
	istio/images/build.sh

push: images ## Push the images to REGISTRY=host/path and pin their digests in istio/
	istio/images/push.sh
