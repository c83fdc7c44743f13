#include "formats/arrow/s3_transport.h"

#include <aws/core/http/HttpClientFactory.h>
#include <aws/core/http/curl/CurlHttpClient.h>
#include <aws/core/http/standard/StandardHttpRequest.h>
#include <curl/curl.h>

#include <chrono>
#include <cstdlib>
#include <exception>
#include <iterator>
#include <memory>
#include <string>

namespace cuboid::formats {
namespace {

namespace http = Aws::Http;
using Aws::Client::ClientConfiguration;
using Aws::Utils::RateLimits::RateLimiterInterface;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::minutes kLongestSilenceInCompletion(2);

// The request that a thread is making. The SDK passes its hook only libcurl's handle.
struct Exchange {
  const http::HttpRequest* request = nullptr;
  curl_off_t bytes = 0;
  Clock::time_point last_heard;
};
thread_local Exchange exchange;
thread_local const CancellationPoint* completion_cancellation = nullptr;

// Any other request fetches keys from a service of this machine's, which no proxy could reach.
bool CallsService(const http::HttpRequest& request) {
  return request.HasHeader(http::SDK_INVOCATION_ID_HEADER);
}

bool CompletesUpload(const http::HttpRequest& request) {
  return request.GetMethod() == http::HttpMethod::HTTP_POST &&
         request.GetQueryStringParameters().contains("uploadId");
}

// libcurl calls this at least once a second, and gives up unless the answer is 0.
int WatchCompletion(void* /*data*/, curl_off_t /*to_receive*/, curl_off_t received,
                    curl_off_t /*to_send*/, curl_off_t sent) {
  try {
    if (completion_cancellation != nullptr) (*completion_cancellation)();
  } catch (const std::exception&) {
    return 1;
  }
  if (received + sent != exchange.bytes) {
    exchange.bytes = received + sent;
    exchange.last_heard = Clock::now();
  }
  return Clock::now() - exchange.last_heard > kLongestSilenceInCompletion ? 1 : 0;
}

// The status comes before the spaces, so it is 200 however the completion ends.
void RequireVerdict(http::HttpResponse& response) {
  if (response.HasClientError() || response.GetResponseCode() != http::HttpResponseCode::OK) return;
  std::streambuf& body = *response.GetResponseBody().rdbuf();
  body.pubseekpos(0, std::ios::in);
  const std::string text(std::istreambuf_iterator(&body), {});
  body.pubseekpos(0, std::ios::in);
  if (text.find("<CompleteMultipartUploadResult") != std::string::npos ||
      text.find("<Error") != std::string::npos)
    return;
  response.SetClientErrorType(Aws::Client::CoreErrors::NETWORK_CONNECTION);
  response.SetClientErrorMessage("the answer ended before it said whether the upload is complete");
}

class Client final : public http::CurlHttpClient {
 public:
  using CurlHttpClient::CurlHttpClient;

  std::shared_ptr<http::HttpResponse> MakeRequest(
      const std::shared_ptr<http::HttpRequest>& request, RateLimiterInterface* read_limiter,
      RateLimiterInterface* write_limiter) const override {
    exchange = {.request = request.get(), .last_heard = Clock::now()};
    auto response = CurlHttpClient::MakeRequest(request, read_limiter, write_limiter);
    if (CompletesUpload(*request)) RequireVerdict(*response);
    return response;
  }

 protected:
  void OverrideOptionsOnConnectionHandle(CURL* handle) const override {
    const http::HttpRequest& request = *exchange.request;
    if (CallsService(request)) {
      // With null, libcurl reads the variables itself. It overlooks this one, unlike AWS's tools.
      const bool by_capitals = request.GetUri().GetScheme() == http::Scheme::HTTP &&
                               std::getenv("http_proxy") == nullptr;
      curl_easy_setopt(handle, CURLOPT_PROXY, by_capitals ? std::getenv("HTTP_PROXY") : nullptr);
    }
    if (CompletesUpload(request)) {
      // That may take minutes, with a space now and then. The SDK wants a byte every second.
      curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, 0L);
      curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, WatchCompletion);
      curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    }
  }
};

class Factory final : public http::HttpClientFactory {
 public:
  std::shared_ptr<http::HttpClient> CreateHttpClient(
      const ClientConfiguration& configuration) const override {
    return std::make_shared<Client>(configuration);
  }

  std::shared_ptr<http::HttpRequest> CreateHttpRequest(
      const Aws::String& uri, http::HttpMethod method,
      const Aws::IOStreamFactory& streams) const override {
    return CreateHttpRequest(http::URI(uri), method, streams);
  }

  std::shared_ptr<http::HttpRequest> CreateHttpRequest(
      const http::URI& uri, http::HttpMethod method,
      const Aws::IOStreamFactory& streams) const override {
    auto request = std::make_shared<http::Standard::StandardHttpRequest>(uri, method);
    request->SetResponseStreamFactory(streams);
    return request;
  }

  void InitStaticState() override { Client::InitGlobalState(); }
  void CleanupStaticState() override { Client::CleanupGlobalState(); }
};

}  // namespace

void InstallS3Transport() { http::SetHttpClientFactory(std::make_shared<Factory>()); }

CancellableCompletion::CancellableCompletion(const CancellationPoint& cancellation) {
  completion_cancellation = &cancellation;
}

CancellableCompletion::~CancellableCompletion() { completion_cancellation = nullptr; }

}  // namespace cuboid::formats
