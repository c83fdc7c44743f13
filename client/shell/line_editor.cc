#include "client/shell/line_editor.h"

#include <histedit.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cwchar>
#include <new>
#include <ranges>
#include <system_error>
#include <utility>

#include "client/shell/display.h"
#include "client/shell/screen.h"
#include "core/base/finally.h"
#include "core/base/string_format.h"

namespace cuboid::client {
namespace {

constexpr const char* kContinuation = "   ...> ";

// Keys that no keyboard has, by which our actions call libedit's own, and one of ours.
constexpr const char* kAcceptKey = "\x1b[900~";
constexpr const char* kOlderKey = "\x1b[901~";
constexpr const char* kNewerKey = "\x1b[902~";
constexpr const char* kReopenKey = "\x1b[903~";

std::string Narrow(std::wstring_view text) {
  std::string bytes;
  std::mbstate_t state{};
  for (std::array<char, MB_LEN_MAX> encoded{}; const wchar_t character : text) {
    const size_t length = std::wcrtomb(encoded.data(), character, &state);
    if (length <= encoded.size()) bytes.append(encoded.data(), length);
  }
  return bytes;
}

size_t StartOfLine(std::wstring_view text, size_t at) {
  return text.substr(0, at).rfind(L'\n') + 1;
}

void Show(const std::string& text) { std::fputs(text.c_str(), stderr); }

bool CanMoveCursor() { return isatty(STDERR_FILENO) != 0 && IsSmartTerminal(); }

// How many rows of the terminal a buffer takes, after its prompt.
size_t RowsOf(std::string_view prompt, std::string_view text) {
  constexpr size_t kTabStop = 8;
  const size_t columns = std::max<size_t>(Screen::Of(STDERR_FILENO).columns, 1);
  size_t rows = 0;
  size_t width = DisplayWidth(prompt);
  for (size_t end = 0; (end = text.find_first_of("\t\n")) != std::string_view::npos;) {
    width += DisplayWidth(text.substr(0, end));
    if (text[end] == '\t') {
      width += kTabStop - width % kTabStop;
    } else {
      rows += std::exchange(width, 0) / columns + 1;
    }
    text.remove_prefix(end + 1);
  }
  return rows;
}

std::string InColumns(const std::vector<std::string>& words) {
  constexpr size_t kMostShown = 200;
  const auto shown = words | std::views::take(kMostShown);
  const size_t width = 2 + std::ranges::max(shown | std::views::transform(DisplayWidth));
  const size_t per_line = std::max<size_t>(1, Screen::Of(STDERR_FILENO).columns / width);
  std::string text;
  for (size_t n = 1; const std::string& word : shown) {
    const bool ends_line = n % per_line == 0 || n == shown.size();
    text += word + (ends_line ? "\n" : std::string(width - DisplayWidth(word), ' '));
    ++n;
  }
  return words.size() > kMostShown ? text + Format("and {} more\n", words.size() - kMostShown)
                                   : text;
}

}  // namespace

LineEditor::LineEditor(Language language, const StopFlag& stop)
    : language_(std::move(language)),
      stop_(stop),
      editor_(el_init("cuboid", stdin, stderr, stderr), el_end) {
  if (!editor_) throw std::bad_alloc();
  el_set(editor_.get(), EL_CLIENTDATA, this);
  el_set(editor_.get(), EL_EDITOR, "emacs");
  el_set(editor_.get(), EL_HIST, history, history_.handle());
  el_set(editor_.get(), EL_PROMPT, Prompt);
  el_set(editor_.get(), EL_GETCFN, ReadCharacter);
  for (const auto& [key, action] : {std::pair(kAcceptKey, "ed-newline"),
                                    {kOlderKey, "ed-prev-history"},
                                    {kNewerKey, "ed-next-history"},
                                    {"^R", "em-inc-search-prev"},
                                    {"^W", "ed-delete-prev-word"},
                                    {"\x1b[3~", "ed-delete-next-char"},
                                    {"\x1b[1~", "ed-move-to-beg"},
                                    {"\x1b[4~", "ed-move-to-end"},
                                    {"\x1b[1;5C", "em-next-word"},
                                    {"\x1b[1;5D", "ed-prev-word"}}) {
    el_set(editor_.get(), EL_BIND, key, action, nullptr);
  }
  Bind<&LineEditor::Enter>("enter", {"^J", "^M"});
  Bind<&LineEditor::Up>("line-up", {"^P", "\x1b[A", "\x1bOA"});
  Bind<&LineEditor::Down>("line-down", {"^N", "\x1b[B", "\x1bOB"});
  Bind<&LineEditor::Tab>("complete", {"^I"});
  Bind<&LineEditor::Reopen>("reopen", {kReopenKey});
  Bind<&LineEditor::BeginPaste>("begin-paste", {"\x1b[200~"});
  Bind<&LineEditor::EndPaste>("end-paste", {"\x1b[201~"});
}

template <LineEditor::Action kAction>
void LineEditor::Bind(const char* name, std::initializer_list<const char*> keys) {
  const auto call = +[](editline* editor, wint_t /*key*/) -> unsigned char {
    try {
      return (Of(editor).*kAction)();
    } catch (...) {
      Of(editor).failure_ = std::current_exception();
      return CC_EOF;
    }
  };
  el_set(editor_.get(), EL_ADDFN, name, name, call);
  for (const char* key : keys) el_set(editor_.get(), EL_BIND, key, name, nullptr);
}

std::optional<std::string> LineEditor::Read(const std::string& prompt) {
  // The terminal then marks what is pasted, in which a tab is only a tab.
  if (CanMoveCursor()) Show("\x1b[?2004h");
  const Finally unmark([] {
    if (CanMoveCursor()) Show("\x1b[?2004l");
  });
  earlier_lines_.clear();
  rows_used_ = 0;
  reopened_.reset();
  do {
    prompt_ = earlier_lines_.empty() ? prompt : kContinuation;
    el_resize(editor_.get());
    // Or what is typed just now would be echoed twice. libedit edits only if it shows on a
    // terminal.
    if (isatty(STDERR_FILENO) != 0) el_set(editor_.get(), EL_PREP_TERM, 1);
    if (reopened_) Press(kReopenKey);
    int count = 0;
    const char* line = el_gets(editor_.get(), &count);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    if (stop_.raised()) {
      pasting_ = false;
      return std::nullopt;
    }
    if (line == nullptr) return earlier_lines_;
    earlier_lines_ += line;
    rows_used_ += RowsOf(prompt_, line);
    if (reopened_) {
      Show(Format("\x1b[{}A\r\x1b[J", std::exchange(rows_used_, 0)));
      earlier_lines_.clear();
    }
  } while (reopened_ || language_.is_unfinished(earlier_lines_));
  const std::string entry = earlier_lines_.substr(0, earlier_lines_.find_last_not_of(" \t\n") + 1);
  if (!entry.empty()) history_.Add(entry);
  return earlier_lines_;
}

unsigned char LineEditor::Enter() {
  const bool on_last_line = buffer().find(L'\n', cursor()) == std::wstring_view::npos;
  if (on_last_line || !language_.is_unfinished(earlier_lines_ + Narrow(buffer()) + '\n'))
    return Press(kAcceptKey);
  el_winsertstr(editor_.get(), L"\n");
  return CC_REFRESH;
}

unsigned char LineEditor::Up() {
  const size_t start = StartOfLine(buffer(), cursor());
  if (start > 0) return MoveToLine(StartOfLine(buffer(), start - 1), cursor() - start);
  if (earlier_lines_.empty() || !CanMoveCursor()) return Press(kOlderKey);
  reopened_ = earlier_lines_ + Narrow(buffer());
  return Press(kAcceptKey);
}

unsigned char LineEditor::Down() {
  const size_t end = buffer().find(L'\n', cursor());
  if (end == std::wstring_view::npos) return Press(kNewerKey);
  return MoveToLine(end + 1, cursor() - StartOfLine(buffer(), cursor()));
}

// The cursor goes to the end of the line above the last.
unsigned char LineEditor::Reopen() {
  if (!reopened_) return CC_ERROR;
  el_insertstr(editor_.get(), std::exchange(reopened_, std::nullopt)->c_str());
  el_cursor(editor_.get(), static_cast<int>(buffer().rfind(L'\n')) - static_cast<int>(cursor()));
  return CC_REFRESH;
}

unsigned char LineEditor::MoveToLine(size_t start, size_t column) {
  const size_t target = std::min({start + column, buffer().find(L'\n', start), buffer().size()});
  el_cursor(editor_.get(), static_cast<int>(target) - static_cast<int>(cursor()));
  return CC_CURSOR;
}

unsigned char LineEditor::Tab() {
  const std::wstring_view typed = buffer().substr(0, cursor());
  const bool indents =
      typed.find_first_not_of(L" \t", StartOfLine(typed, cursor())) == std::wstring_view::npos;
  if (pasting_ || indents) {
    el_winsertstr(editor_.get(), L"\t");
    return CC_REFRESH;
  }
  const std::string text = earlier_lines_ + Narrow(typed);
  const Completion completion = language_.complete(text);
  if (completion.choices.empty()) return CC_ERROR;
  const std::string_view old =
      std::string_view(text).substr(text.size() - completion.replaced_bytes);
  if (const std::string common = completion.Common(); common.size() > old.size()) {
    const auto starts_character = [](char byte) { return (byte & 0xc0) != 0x80; };
    el_deletestr(editor_.get(), static_cast<int>(std::ranges::count_if(old, starts_character)));
    el_insertstr(editor_.get(), common.c_str());
    return CC_REFRESH;
  }
  if (completion.choices.size() == 1) return CC_NORM;
  const size_t rows_below = RowsOf("", Narrow(buffer().substr(cursor())));
  Show(std::string(rows_below + 1, '\n') + InColumns(completion.choices));
  rows_used_ = 0;  // the earlier lines are out of reach now
  return CC_REDISPLAY;
}

unsigned char LineEditor::BeginPaste() {
  pasting_ = true;
  return CC_NORM;
}

unsigned char LineEditor::EndPaste() {
  pasting_ = false;
  return CC_NORM;
}

unsigned char LineEditor::Press(const char* key) {
  el_push(editor_.get(), key);
  return CC_NORM;
}

std::wstring_view LineEditor::buffer() const {
  const LineInfoW* line = el_wline(editor_.get());
  return {line->buffer, line->lastchar};
}

size_t LineEditor::cursor() const {
  const LineInfoW* line = el_wline(editor_.get());
  return line->cursor - line->buffer;
}

LineEditor& LineEditor::Of(editline* editor) {
  void* self = nullptr;
  el_get(editor, EL_CLIENTDATA, &self);
  return *static_cast<LineEditor*>(self);
}

char* LineEditor::Prompt(editline* editor) { return Of(editor).prompt_.data(); }

// libedit's own reader would see a SIGINT only if this thread happened to receive it.
int LineEditor::ReadCharacter(editline* editor, wchar_t* character) {
  constexpr auto kInvalid = static_cast<size_t>(-1);
  constexpr auto kIncomplete = static_cast<size_t>(-2);
  try {
    std::mbstate_t state{};
    while (const std::optional<std::string> byte = ReadSome(STDIN_FILENO, 1, Of(editor).stop_)) {
      if (byte->empty()) return 0;
      const size_t result = std::mbrtowc(character, byte->data(), 1, &state);
      if (result == kInvalid) *character = L'\ufffd';
      // That is what remains of a Ctrl-D that was typed while a statement ran.
      if (*character == 0 && Of(editor).buffer().empty()) *character = L'\x04';
      if (result != kIncomplete) return 1;
    }
    errno = EINTR;
  } catch (const std::system_error& error) {
    errno = error.code().value();
  }
  return -1;
}

}  // namespace cuboid::client
