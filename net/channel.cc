#include "net/channel.h"

#include <grpcpp/grpcpp.h>
#include <grpcpp/security/tls_certificate_verifier.h>

#include <openssl/crypto.h>
#include <utility>
#include <vector>

namespace cuboid {
namespace {

namespace gx = grpc::experimental;

// gRPC's own call credentials work only with TLS.
class TokenBearer final : public gx::Interceptor {
 public:
  explicit TokenBearer(const std::string& header) : header_(header) {}

  void Intercept(gx::InterceptorBatchMethods* call) override {
    if (call->QueryInterceptionHookPoint(gx::InterceptionHookPoints::PRE_SEND_INITIAL_METADATA))
      call->GetSendInitialMetadata()->emplace("authorization", header_);
    call->Proceed();
  }

 private:
  const std::string& header_;
};

class TokenBearers final : public gx::ClientInterceptorFactoryInterface {
 public:
  explicit TokenBearers(const std::string& token) : header_("Bearer " + token) {}

  gx::Interceptor* CreateClientInterceptor(gx::ClientRpcInfo* /*call*/) override {
    return new TokenBearer(header_);
  }

 private:
  std::string header_;
};

std::shared_ptr<grpc::ChannelCredentials> Encryption(const Credentials& credentials,
                                                     Caller caller) {
  if (!credentials.tls) return grpc::InsecureChannelCredentials();
  const std::filesystem::path& authority = credentials.authority;
  if (caller == Caller::kClient) {
    const bool shows_own = !credentials.certificate.empty();
    return grpc::SslCredentials({authority.empty() ? "" : ReadCertificate(authority),
                                 shows_own ? ReadPrivateKey(credentials.key) : "",
                                 shows_own ? ReadCertificate(credentials.certificate) : ""});
  }
  gx::TlsChannelCredentialsOptions options;
  options.set_certificate_provider(std::make_shared<gx::StaticDataCertificateProvider>(
      ReadCertificate(authority.empty() ? credentials.certificate : authority)));
  options.watch_root_certs();
  options.set_certificate_verifier(std::make_shared<gx::NoOpCertificateVerifier>());
  options.set_check_call_host(false);
  return gx::TlsCredentials(options);
}

}  // namespace

void KeepTlsUntilExit() { OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr); }

std::shared_ptr<grpc::Channel> OpenChannel(const std::string& address,
                                           const Credentials& credentials, Caller caller) {
  KeepTlsUntilExit();
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveTimeoutMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 1000);
  // A fresh channel must not inherit another's memory of a failed connection.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  std::vector<std::unique_ptr<gx::ClientInterceptorFactoryInterface>> interceptors;
  if (!credentials.tokens.empty())
    interceptors.push_back(std::make_unique<TokenBearers>(credentials.tokens.front()));
  return gx::CreateCustomChannelWithInterceptors(address, Encryption(credentials, caller),
                                                 arguments, std::move(interceptors));
}

}  // namespace cuboid
