#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace cuboid {

// A piece of a page. Text gets into one only by being escaped.
class Html {
 public:
  // Their names are the program's own, and their values may be anybody's.
  using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

  Html() = default;
  // Bytes that are not UTF-8, and control characters other than spaces, are written as \xNN.
  static Html Text(std::string_view text);
  static Html Element(const char* tag, Attributes attributes, const Html& content);
  // One that has no end tag, such as input.
  static Html Void(const char* tag, Attributes attributes);

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  friend Html operator+(Html left, const Html& right) {
    left += right;
    return left;
  }

  const std::string& markup() const { return markup_; }

 private:
  std::string markup_;
};

// As the value of a parameter in a URL.
std::string PercentEncoded(std::string_view text);

}  // namespace cuboid
