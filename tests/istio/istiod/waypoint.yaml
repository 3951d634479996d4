# A waypoint before frontend, and before a second service that frontend's pods also serve.
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: { name: waypoint }
spec:
  gatewayClassName: istio-waypoint
  listeners: [{ name: mesh, port: 15008, protocol: HBONE }]
  infrastructure: { labels: { app: waypoint } }
---
apiVersion: v1
kind: Service
metadata: { name: ledger }
spec:
  selector: { app: frontend }
  ports: [{ name: grpc, port: 7070 }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: shop }
spec:
  gateways: [shop]
  hosts: ["*"]
  http:
    - match: [{ headers: { to: { exact: ledger } } }]
      route: [{ destination: { host: ledger } }]
    - route: [{ destination: { host: frontend } }]
