# REST calls and WebSockets go from the gateway to web, and on to feed.
apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  selector: { matchLabels: { app: web } }
  template:
    metadata:
      labels: { app: web }
      # One worker, so that all its HTTP/2 calls share one connection.
      annotations: { proxy.istio.io/config: "concurrency: 1" }
    spec:
      containers:
        - name: app
          image: go-relay
          env: [{ name: NEXT, value: "feed:7070" }, { name: NEXT_REST, value: feed }]
          ports: [{ containerPort: 8080 }]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: feed }
spec:
  selector: { matchLabels: { app: feed } }
  template:
    metadata: { labels: { app: feed } }
    spec:
      containers:
        - name: app
          image: go-relay
          env: [{ name: NEXT, value: "feed:7070" }]
          ports: [{ containerPort: 8080 }, { containerPort: 8081 }]
---
apiVersion: v1
kind: Service
metadata: { name: web }
spec:
  selector: { app: web }
  ports: [{ name: http, port: 8080 }]
---
apiVersion: v1
kind: Service
metadata: { name: feed }
spec:
  selector: { app: feed }
  ports: [{ name: http, port: 8080 }, { name: sniffed, port: 8081 }]
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: { name: rest }
spec:
  gateways: [shop]
  hosts: ["*"]
  http:
    - match: [{ uri: { prefix: /rest } }]
      route: [{ destination: { host: web } }]
