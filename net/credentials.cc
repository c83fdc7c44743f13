#include "net/credentials.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <ranges>
#include <system_error>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

bool IsAmong(std::string_view shown, const std::vector<std::string>& tokens) {
  bool found = false;
  for (const std::string& token : tokens) {
    volatile size_t difference = shown.size() ^ token.size();
    for (size_t n = 0; n < shown.size(); ++n)
      difference = difference | static_cast<uint8_t>(shown[n] ^ token[n % token.size()]);
    found |= difference == 0;
  }
  return found;
}

std::string ReadSmallFile(const std::filesystem::path& file) {
  constexpr std::streamsize kMostBytes = 4 << 20;
  std::ifstream stream(file, std::ios::binary);
  std::string text(kMostBytes, '\0');
  text.resize(stream.read(text.data(), kMostBytes).gcount());
  if (stream.eof()) return text;
  throw Error(ErrorCode::kFile,
              Format("cannot read {}: {}", file.string(),
                     stream ? "it is too large" : std::generic_category().message(errno)));
}

std::string ReadPem(const std::filesystem::path& file, std::string_view label) {
  std::string text = ReadSmallFile(file);
  if (text.find(Format("{}-----", label)) != std::string::npos) return text;
  throw Error(ErrorCode::kArgument,
              Format("{} holds no {} in PEM", file.string(), Lowercase(label)));
}

}  // namespace

Access Credentials::AccessOf(std::string_view token) const {
  if (tokens.empty() || IsAmong(token, tokens)) return Access::kWrite;
  return IsAmong(token, read_tokens) ? Access::kRead : Access::kNone;
}

std::vector<std::string> ParseTokens(std::string text, std::string_view origin) {
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  std::ranges::replace(text, '\r', '\n');
  std::vector<std::string> tokens;
  for (const auto part : std::views::split(text, '\n')) {
    std::string line(part.begin(), part.end());
    line.erase(line.find_last_not_of(" \t") + 1).erase(0, line.find_first_not_of(" \t"));
    if (line.empty() || line.starts_with('#')) continue;
    if (!std::ranges::all_of(line, [](char c) { return c > ' ' && c <= '~'; })) {
      throw Error(ErrorCode::kArgument,
                  Format("a token in {} is not printable ASCII without spaces", origin),
                  "save it as ASCII or UTF-8; openssl rand -hex 16 makes a good one");
    }
    tokens.push_back(std::move(line));
  }
  if (tokens.empty()) throw Error(ErrorCode::kArgument, Format("{} holds no token", origin));
  return tokens;
}

std::vector<std::string> ReadTokens(const std::filesystem::path& file) {
  return ParseTokens(ReadSmallFile(file), file.string());
}

std::vector<std::string> TokensInVariable(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr && *text != '\0' ? ParseTokens(text, name) : std::vector<std::string>();
}

std::string ReadCertificate(const std::filesystem::path& file) {
  return ReadPem(file, "CERTIFICATE");
}
std::string ReadPrivateKey(const std::filesystem::path& file) {
  return ReadPem(file, "PRIVATE KEY");
}

bool HasTlsFiles(const Credentials& credentials) {
  bool any = false;
  for (const auto& file : {credentials.certificate, credentials.authority})
    any |= !file.empty() && !ReadCertificate(file).empty();
  any |= !credentials.key.empty() && !ReadPrivateKey(credentials.key).empty();
  return any;
}

}  // namespace cuboid
