# Written by istio/images/push.sh.
registry: ""
digests: {}
