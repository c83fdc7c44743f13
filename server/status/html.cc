#include "server/status/html.h"

#include <algorithm>
#include <cctype>

#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {

Html Html::Text(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace_if(spaced, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  Html html;
  for (const char c : Printable(spaced)) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      html.markup_ += c;
    } else {
      html.markup_ += Format("&#{};", static_cast<int>(c));
    }
  }
  return html;
}

Html Html::Void(const char* tag, Attributes attributes) {
  Html html;
  html.markup_ = Format("<{}", tag);
  for (const auto& [name, value] : attributes)
    html.markup_ += Format(R"( {}="{}")", name, Text(value).markup_);
  html.markup_ += '>';
  return html;
}

Html Html::Element(const char* tag, Attributes attributes, const Html& content) {
  Html html = Void(tag, attributes) + content;
  html.markup_ += Format("</{}>", tag);
  return html;
}

std::string PercentEncoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = byte < 0x80 && (std::isalnum(byte) != 0 || c == '_');
    encoded += plain ? std::string{c} : Format("%{:02X}", static_cast<unsigned>(byte));
  }
  return encoded;
}

}  // namespace cuboid
