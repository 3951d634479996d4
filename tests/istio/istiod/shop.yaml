# A call goes from the gateway to frontend (grpc-go), on to cart (grpc-java), and back to frontend.
apiVersion: apps/v1
kind: Deployment
metadata: { name: frontend }
spec:
  selector: { matchLabels: { app: frontend } }
  template:
    metadata: { labels: { app: frontend } }
    spec:
      containers:
        - name: app
          image: go-relay
          env: [{ name: NEXT, value: "cart:7070" }]
          ports: [{ containerPort: 7070 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: cart }
spec:
  selector: { matchLabels: { app: cart } }
  template:
    metadata: { labels: { app: cart } }
    spec:
      containers:
        - name: app
          image: java-relay
          env: [{ name: NEXT, value: "frontend:7070" }]
          ports: [{ containerPort: 7070 }]
---
apiVersion: v1
kind: Service
metadata: { name: frontend }
spec:
  selector: { app: frontend }
  ports: [{ name: grpc, port: 7070 }]
---
apiVersion: v1
kind: Service
metadata: { name: cart }
spec:
  selector: { app: cart }
  ports: [{ name: grpc, port: 7070 }]
---
# Each service has one pod, so an ejection would fail every call.
apiVersion: networking.istio.io/v1
kind: DestinationRule
metadata: { name: eject }
spec:
  host: "*.shop.svc.cluster.local"
  trafficPolicy:
    outlierDetection: { consecutive5xxErrors: 5, maxEjectionPercent: 100 }
---
apiVersion: networking.istio.io/v1
kind: Gateway
metadata: { name: shop }
spec:
  selector: { istio: ingressgateway }
  servers:
    - port: { name: grpc, number: 80, protocol: GRPC }
      hosts: ["*"]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: shop }
spec:
  gateways: [shop]
  hosts: ["*"]
  http:
    - route: [{ destination: { host: frontend } }]
---
apiVersion: security.istio.io/v1
kind: PeerAuthentication
metadata: { name: mutual-tls }
spec:
  mtls: { mode: STRICT }
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: { name: customers }
spec:
  rules:
    - when: [{ key: "request.auth.claims[roles]", values: [customer] }]
