#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "client/cpp/descriptor.h"
#include "client/shell/completion.h"
#include "client/shell/history.h"
#include "client/shell/utf8_locale.h"

struct editline;

namespace cuboid::client {

// Reads entries of one or more lines from the terminal on standard input, and echoes them to
// standard error. For the thread that made it.
//
// libedit edits one buffer under one prompt. So each new line is a buffer of its own, with a
// continuation prompt; going up from there erases the entry, and opens all of it as one buffer.
class LineEditor {
 public:
  struct Language {
    std::function<bool(std::string_view)> is_unfinished;
    std::function<Completion(std::string_view)> complete;
  };

  // `stop` must outlive it.
  LineEditor(Language language, const StopFlag& stop);

  // An entry with its final newline. Empty at the end of the input, and nothing if `stop` is
  // raised.
  std::optional<std::string> Read(const std::string& prompt);

 private:
  using Action = unsigned char (LineEditor::*)();

  static LineEditor& Of(editline* editor);
  static char* Prompt(editline* editor);
  static int ReadCharacter(editline* editor, wchar_t* character);
  template <Action kAction>
  void Bind(const char* name, std::initializer_list<const char*> keys);

  // These return one of libedit's CC_ codes.
  unsigned char Enter();
  unsigned char Up();
  unsigned char Down();
  unsigned char Tab();
  unsigned char Reopen();
  unsigned char BeginPaste();
  unsigned char EndPaste();
  unsigned char Press(const char* key);
  unsigned char MoveToLine(size_t start, size_t column);

  std::wstring_view buffer() const;
  size_t cursor() const;

  Language language_;
  const StopFlag& stop_;
  Utf8Locale locale_;
  EntryHistory history_;
  std::unique_ptr<editline, void (*)(editline*)> editor_;

  // During `Read`.
  std::string prompt_;
  std::string earlier_lines_;
  size_t rows_used_ = 0;                 // by those, on the screen
  std::optional<std::string> reopened_;  // the text for the next buffer

  bool pasting_ = false;
  std::exception_ptr failure_;  // which cannot pass through libedit
};

}  // namespace cuboid::client
