# Included by the Makefile, whose targets `modules` and `cross-module` write the modules to dist/.

.PHONY: images push

images: modules ## Write the Wasm modules' images and the native module's layers to dist/images
	istio/images/build.sh

push: $(if $(PROXY_IMAGE),cross-module) images ## Push the images to REGISTRY=host/path and pin them in istio/; PROXY_IMAGE adds the native one
	istio/images/push.sh
