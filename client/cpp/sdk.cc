#include <algorithm>
#include <cstdlib>
#include <utility>

#include "client/cpp/connection.h"
#include "client/cpp/sdk_values.h"
#include "core/base/overloaded.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "cuboid/client.h"
#include "net/address.h"
#include "net/channel.h"
#include "net/leader.h"

namespace cuboid::sdk {
namespace {

// Runs `body`, and turns the project's own errors into the public kind.
auto Publicly(const auto& body) {
  try {
    return body();
  } catch (const cuboid::Error& error) {
    throw Error(static_cast<Error::Code>(error.code()), error.what(), error.hint());
  }
}

Credentials CredentialsOf(const Options& options) {
  Credentials credentials{.tls = options.tls || !options.tls_ca.empty(),
                          .authority = options.tls_ca};
  if (!options.token.empty()) {
    credentials.tokens = ParseTokens(options.token, "the options");
  } else {
    credentials.tokens = TokensInVariable("CUBOID_TOKEN");
  }
  return credentials;
}

std::string LeaderAmong(const std::string& addresses, const Credentials& credentials) {
  const auto coordinators = Address::ParseList(addresses);
  if (!coordinators)
    throw Error(Error::Code::kArgument,
                Format("{} is not HOST:PORT", Quoted(Printable(addresses))));
  try {
    return FindLeader(*coordinators, credentials).text();
  } catch (const cuboid::Error& error) {
    if (error.code() != ErrorCode::kUnavailable) throw;
    throw Error(Error::Code::kConnection, error.what(), error.hint());
  }
}

void RequireUtf8(const std::string& text) {
  if (IsUtf8(text)) return;
  throw Error(Error::Code::kArgument, Format("{} is not valid UTF-8", Quoted(Printable(text))));
}

void RequireUtf8(const Matrix::Labels& labels) {
  if (const auto* strings = std::get_if<std::vector<std::string>>(&labels)) {
    for (const std::string& label : *strings) RequireUtf8(label);
  }
}

template <typename Wanted>
Wanted LastOf(std::vector<Result> results, std::string_view noun) {
  if (results.empty() || !std::holds_alternative<Wanted>(results.back()))
    throw Error(Error::Code::kArgument, Format("the result is not a {}", noun));
  return std::get<Wanted>(std::move(results.back()));
}

}  // namespace

class Client::Impl {
 public:
  Impl(const std::string& addresses, const Credentials& credentials, Options options)
      : address_(LeaderAmong(addresses, credentials)),
        options_(std::move(options)),
        connection_(OpenChannel(address_, credentials, Caller::kClient)) {
    Talk("cannot connect to", [&] { connection_.Open(); });
  }

  std::vector<Result> Execute(std::string_view script, const Parameters& parameters) {
    client::ExecuteOptions execute{.on_notice = options_.on_notice};
    if (options_.on_progress) {
      execute.on_progress = [&](const cuboid::Progress& now) {
        options_.on_progress({now.seconds, now.iteration, now.iterations, now.seconds_left});
      };
    }
    std::vector<std::unique_ptr<MatrixSource>> sources;
    for (const auto& parameter : parameters) {
      const std::string& name = parameter.first;
      const Overloaded bind{
          [&](std::reference_wrapper<const Matrix> matrix) {
            RequireUtf8(matrix.get().row_labels);
            RequireUtf8(matrix.get().col_labels);
            execute.matrices[name] = sources.emplace_back(client::SourceOf(matrix)).get();
          },
          [&](const std::string& text) {
            RequireUtf8(text);
            execute.parameters[name] = text;
          },
          [&]<typename T>(const std::vector<T>& list) {
            std::vector<Value> values(list.begin(), list.end());
            for (const Value& value : values) {
              if (const auto* text = std::get_if<std::string>(&value)) RequireUtf8(*text);
            }
            execute.lists[name] = [values = std::move(values)] { return values; };
          },
          [&](const auto& plain) { execute.parameters[name] = plain; },
      };
      RequireUtf8(name);
      std::visit(bind, parameter.second);
    }

    std::vector<Result> results;
    std::optional<client::StatementError> error;
    Talk("lost the connection to", [&] {
      error = connection_.Execute(script, execute, *client::MakeCollector(results)).error;
    });
    if (!error) return results;
    const auto at =
        error->location.value_or(client::StatementError::Location{.line = 0, .column = 0});
    throw Error(static_cast<Error::Code>(error->code), error->message, error->hint, at.line,
                at.column);
  }

  void Cancel() { connection_.Cancel(); }

 private:
  // Any exception leaves the exchange halfway, and so ends the connection.
  void Talk(std::string_view failure, const std::function<void()>& exchange) {
    if (lost_)
      throw Error(Error::Code::kConnection, Format("the connection to {} was lost", address_));
    try {
      exchange();
    } catch (const client::ConnectionError& error) {
      Lose();
      throw Error(Error::Code::kConnection, Format("{} {}: {}", failure, address_, error.what()));
    } catch (...) {
      Lose();
      throw;
    }
  }

  void Lose() {
    lost_ = true;
    connection_.Abort();
  }

  const std::string address_;
  const Options options_;
  client::Connection connection_;
  bool lost_ = false;
};

Client::Client(const std::string& address, Options options)
    : impl_(Publicly([&] {
        const Credentials credentials = CredentialsOf(options);
        return std::make_unique<Impl>(address, credentials, std::move(options));
      })) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

std::vector<Result> Client::Execute(std::string_view script, const Parameters& parameters) {
  return Publicly([&] { return impl_->Execute(script, parameters); });
}

Table Client::Query(std::string_view script, const Parameters& parameters) {
  return LastOf<Table>(Execute(script, parameters), "table");
}

void Client::Upload(const std::string& name, const Matrix& matrix) {
  Execute(Format("CREATE OR REPLACE MATRIX {} AS $matrix", QuotedName(name)),
          {{"matrix", std::cref(matrix)}});
}

Matrix Client::Download(const std::string& name) {
  return LastOf<Matrix>(Execute("SELECT " + QuotedName(name)), "matrix");
}

void Client::Cancel() { impl_->Cancel(); }

}  // namespace cuboid::sdk
