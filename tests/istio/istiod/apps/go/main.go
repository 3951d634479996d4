// Command relay is a grpc-go application for the istiod tests.
//
// It replies with the credential headers that it received. Each byte of the request asks for one
// more hop: it then calls NEXT with the same token, and appends that reply.
package main

import (
	"fmt"
	"log"
	"net"
	"os"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
)

// textCodec spares the application a schema.
type textCodec struct{}

func (textCodec) Name() string { return "proto" }

func (textCodec) Marshal(message any) ([]byte, error) { return []byte(message.(string)), nil }

func (textCodec) Unmarshal(data []byte, message any) error {
	*message.(*string) = string(data)
	return nil
}

type relay struct{ next *grpc.ClientConn }

func (r relay) handle(_ any, stream grpc.ServerStream) error {
	var hops, onward string
	if err := stream.RecvMsg(&hops); err != nil {
		return err
	}
	received, _ := metadata.FromIncomingContext(stream.Context())
	if hops != "" {
		token := metadata.MD{"authorization": received["authorization"], "cookie": received["cookie"]}
		ctx := metadata.NewOutgoingContext(stream.Context(), token)
		err := r.next.Invoke(ctx, "/shop.Relay/Call", hops[1:], &onward, grpc.ForceCodec(textCodec{}))
		if err != nil {
			return err
		}
	}
	return stream.SendMsg(credentialHeaders(received) + onward)
}

func credentialHeaders(received metadata.MD) string {
	var lines strings.Builder
	for name, values := range received {
		if name == "authorization" || name == "cookie" || strings.HasPrefix(name, "x-jwt") {
			fmt.Fprintf(&lines, "%s: %s\n", name, strings.Join(values, ","))
		}
	}
	return lines.String()
}

func main() {
	go serveREST("8080", os.Getenv("NEXT_REST"))
	go serveREST("8081", "")

	// The sidecar encrypts.
	plaintext := grpc.WithTransportCredentials(insecure.NewCredentials())
	next, err := grpc.NewClient("passthrough:///"+os.Getenv("NEXT"), plaintext)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", ":7070")
	if err != nil {
		log.Fatal(err)
	}
	handler := grpc.UnknownServiceHandler(relay{next}.handle)
	log.Fatal(grpc.NewServer(handler, grpc.ForceServerCodec(textCodec{})).Serve(listener))
}
