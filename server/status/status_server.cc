#include "server/status/status_server.h"

#include <map>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "server/session/database.h"
#include "server/status/metrics.h"
#include "server/status/page.h"

namespace cuboid {
namespace {

// By their paths.
const std::map<std::string, HttpResponse>& Assets() {
  static const auto assets = [] {
    std::map<std::string, std::string> texts;
    const auto add = [&](const char* stem, const char* text) { texts[stem] = text; };
#include "status_assets.inc"
    return std::map<std::string, HttpResponse>{
        {"/icon.svg", {200, texts.at("icon"), "image/svg+xml"}},
        {"/script.js", {200, texts.at("script"), "text/javascript; charset=utf-8"}},
        {"/style.css", {200, texts.at("style"), "text/css; charset=utf-8"}},
    };
  }();
  return assets;
}

int StatusFor(ErrorCode code) {
  if (code == ErrorCode::kName) return 404;
  if (code == ErrorCode::kShape) return 422;
  return code == ErrorCode::kInternal ? 500 : 503;
}

HttpResponse Confined(HttpResponse response) {
  response.headers.insert({
      {"Content-Security-Policy",
       "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
       "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"X-Content-Type-Options", "nosniff"},
      {"Referrer-Policy", "no-referrer"},
      {"Cache-Control", "no-store"},
  });
  return response;
}

}  // namespace

StatusServer::StatusServer(Database& database, const Address& address,
                           const Credentials& credentials)
    : database_(database),
      gate_(address, credentials),
      gallery_(database),
      http_(address, credentials,
            [this](const HttpRequest& request) { return Confined(Answer(request)); }) {}

HttpResponse StatusServer::Answer(const HttpRequest& request) {
  if (std::optional<HttpResponse> refusal = gate_.Refusal(request)) return *std::move(refusal);
  if (request.method != "GET" && request.method != "HEAD")
    return {.status = 405,
            .body = "nothing can be changed here\n",
            .headers = {{"Allow", "GET, HEAD"}}};
  HttpResponse response;
  try {
    response = Route(request);
  } catch (const std::exception&) {
    const Error error = CurrentError();
    response = {StatusFor(error.code()), Printable(error.what()) + "\n"};
  }
  // A drawing leaves blocks behind, and any snapshot may have been the last to name a matrix.
  database_.membership().CollectGarbage();
  return response;
}

HttpResponse StatusServer::Route(const HttpRequest& request) {
  if (request.path == "/") {
    const MatrixChoice choice{request.Parameter("find"),
                              ParseNumber<int64_t>(request.Parameter("page")).value_or(1)};
    return {200, RenderPage(Overview::Of(database_), choice), "text/html; charset=utf-8"};
  }
  if (request.path == "/metrics")
    return {200, RenderMetrics(Overview::Of(database_)),
            "text/plain; version=0.0.4; charset=utf-8"};
  if (request.path == "/picture")
    return {200, gallery_.PictureOf(request.Parameter("matrix")), "image/png"};
  if (Assets().contains(request.path)) return Assets().at(request.path);
  return {404, "the status page is at /, and the metrics are at /metrics\n"};
}

}  // namespace cuboid
