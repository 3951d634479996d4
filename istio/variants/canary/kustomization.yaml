# One namespace only. Calls between its pods are split; calls into and out of it stay whole.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop
resources:
  - ../../base
