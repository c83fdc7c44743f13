#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace cuboid {

class OwnerCheck;

enum class Access : uint8_t { kNone, kRead, kWrite };

// How a process proves who it is, and whom it lets in.
struct Credentials {
  // These may do anything, and the first is shown to other processes. If there is none, anybody
  // may whom `owner_only` admits, if that is set.
  std::vector<std::string> tokens;
  std::vector<std::string> read_tokens;
  std::shared_ptr<OwnerCheck> owner_only;

  bool tls = false;
  // PEM files. A process that listens needs the first two.
  std::filesystem::path certificate, key;
  // Who must have signed the other end's certificate. If it is empty, a client trusts what the
  // system does, and a member of a cluster its own certificate.
  std::filesystem::path authority;

  // It takes as long for a token that is nearly right as for any other.
  Access AccessOf(std::string_view token) const;
};

// One a line, and at least one. Blank lines and those that start with # are passed over. An error
// names the `origin` of the text, and shows no token.
std::vector<std::string> ParseTokens(std::string text, std::string_view origin);
std::vector<std::string> ReadTokens(const std::filesystem::path& file);
// None if it is unset or empty.
std::vector<std::string> TokensInVariable(const char* name);

// These throw an `Error` unless the file can be read and holds one in PEM.
std::string ReadCertificate(const std::filesystem::path& file);
std::string ReadPrivateKey(const std::filesystem::path& file);
// Whether it names any of those files. Each is read, to be sure that it can be.
bool HasTlsFiles(const Credentials& credentials);

}  // namespace cuboid
