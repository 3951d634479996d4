package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"

	"golang.org/x/net/websocket"
)

// serveREST speaks HTTP/1.1 alone. It passes each request on to the host next, at the port that the
// query names. With no such host it replies with the credential's length, or echoes a WebSocket.
func serveREST(port, next string) {
	routes := http.NewServeMux()
	if next != "" {
		routes.Handle("/", &httputil.ReverseProxy{Rewrite: func(call *httputil.ProxyRequest) {
			call.Out.URL.Scheme = "http"
			call.Out.URL.Host = next + ":" + call.In.URL.Query().Get("port")
			call.Out.Host = ""
		}})
	} else {
		routes.Handle("/rest/socket", websocket.Server{Handler: func(socket *websocket.Conn) {
			_, _ = io.WriteString(socket, socket.Request().Header.Get("Authorization"))
			_, _ = io.Copy(socket, socket)
		}})
		routes.HandleFunc("/", func(reply http.ResponseWriter, call *http.Request) {
			fmt.Fprint(reply, len(call.Header.Get("Authorization")), call.Header.Get("X-Jwt-Packed"))
		})
	}
	log.Fatal(http.ListenAndServe(":"+port, routes))
}
