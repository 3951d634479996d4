apiVersion: v2
name: jwt-split
description: Compresses JWTs between Istio's sidecars
type: application
# Both are the version in Cargo.toml. The images take theirs from here.
version: 0.4.0
appVersion: 0.4.0
keywords: [istio, envoy, jwt]
