package shop;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptors;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.InsecureServerCredentials;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerServiceDefinition;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.MetadataUtils;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Set;
import java.util.stream.Collectors;

/** The relay of {@code apps/go}, on grpc-java. */
public final class Relay implements ServerCallHandler<String, String> {
  private static final MethodDescriptor<String, String> CALL =
      MethodDescriptor.newBuilder(new Text(), new Text())
          .setType(MethodDescriptor.MethodType.UNARY)
          .setFullMethodName("shop.Relay/Call")
          .build();

  private final Channel next =
      Grpc.newChannelBuilder(System.getenv("NEXT"), InsecureChannelCredentials.create()).build();

  private Relay() {}

  /** Serves until it is killed. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    Grpc.newServerBuilderForPort(7070, InsecureServerCredentials.create())
        .addService(
            ServerServiceDefinition.builder("shop.Relay").addMethod(CALL, new Relay()).build())
        .build()
        .start()
        .awaitTermination();
  }

  @Override
  public ServerCall.Listener<String> startCall(ServerCall<String, String> call, Metadata received) {
    return ServerCalls.<String, String>asyncUnaryCall((hops, out) -> reply(received, hops, out))
        .startCall(call, received);
  }

  private void reply(Metadata received, String hops, StreamObserver<String> out) {
    try {
      out.onNext(credentialHeaders(received) + (hops.isEmpty() ? "" : forward(received, hops)));
      out.onCompleted();
    } catch (StatusRuntimeException refusal) {
      out.onError(refusal);
    }
  }

  private String forward(Metadata received, String hops) {
    Metadata token = new Metadata();
    token.merge(received, Set.of(key("authorization"), key("cookie")));
    ClientCall<String, String> call =
        ClientInterceptors.intercept(next, MetadataUtils.newAttachHeadersInterceptor(token))
            .newCall(CALL, CallOptions.DEFAULT);
    return ClientCalls.blockingUnaryCall(call, hops.substring(1));
  }

  private static String credentialHeaders(Metadata received) {
    return received.keys().stream()
        .filter(name -> name.matches("authorization|cookie|x-jwt.*"))
        .map(name -> name + ": " + String.join(",", received.getAll(key(name))) + "\n")
        .collect(Collectors.joining());
  }

  private static Metadata.Key<String> key(String name) {
    return Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER);
  }

  /** Spares the application a schema. */
  private static final class Text implements MethodDescriptor.Marshaller<String> {
    @Override
    public InputStream stream(String message) {
      return new ByteArrayInputStream(message.getBytes(UTF_8));
    }

    @Override
    public String parse(InputStream data) {
      try {
        return new String(data.readAllBytes(), UTF_8);
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    }
  }
}
