# An EnvoyFilter needs each configuration as JSON text, which kustomize cannot make from an object.
# Released variants that define a filter in one must still take their settings from the base, so
# this cuts it from the base's files, into the settings `ingress-config` and `egress-config`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

replacements:
  - source:
      name: jwt-split-settings
      fieldPath: data.[both.yaml]
      options: { delimiter: "pluginConfig:", index: 1 }
    targets:
      - select: { name: jwt-split-settings }
        fieldPaths: [data.ingress-config]
        options: { create: true }

  # `{shared keys}` and `{egress keys}` become `{shared keys,egress keys}`. Of a key that is in
  # both, the filter takes the last.
  - source:
      name: jwt-split-settings
      fieldPath: data.ingress-config
      options: { delimiter: "}", index: 0 }
    targets:
      - select: { name: jwt-split-settings }
        fieldPaths: [data.egress-config]
        options: { create: true }
  - source:
      name: jwt-split-settings
      fieldPath: data.[egress.yaml]
      options: { delimiter: "pluginConfig:", index: 1 }
    targets:
      - select: { name: jwt-split-settings }
        fieldPaths: [data.egress-keys]
        options: { create: true }
  - source:
      name: jwt-split-settings
      fieldPath: data.egress-keys
      options: { delimiter: "{", index: 1 }
    targets:
      - select: { name: jwt-split-settings }
        fieldPaths: [data.egress-config]
        # An index past the end appends.
        options: { delimiter: ",", index: 1000000 }
