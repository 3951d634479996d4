# Values for Istio's own `istiod` chart, not for jwt-split's. They make each proxy that starts
# afterwards keep the three counters from which the dashboard gets bytes a request.
# With istioctl, put `meshConfig` under `spec`. docs/install.md has the same for one workload.
meshConfig:
  defaultConfig:
    proxyStatsMatcher:
      # This list replaces any that you have, so add your own suffixes to it.
      inclusionSuffixes:
        - upstream_cx_tx_bytes_total
        - upstream_cx_rx_bytes_total
        - upstream_rq_total
