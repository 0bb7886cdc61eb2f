#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace tiletune {

/// Something that the user typed or saved is wrong: exit code 2.
struct InputError : std::runtime_error {
  template <class... Arguments>
  explicit InputError(fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

/// The machine lacks something, or refused it: exit code 3.
struct MachineError : std::runtime_error {
  template <class... Arguments>
  explicit MachineError(fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

/// "unknown field 'dtpye'; did you mean 'dtype'?", or the whole list of names where none is close.
std::string unknown_name(std::string_view kind, std::string_view given, const std::vector<std::string>& known);

/// Whether a slip of one or two keys would make `given` of `name`. Short names are too alike to tell.
bool is_misspelling(std::string_view given, std::string_view name);

/// A user's text in quotes, cut short where it would drown the message.
std::string excerpt(std::string_view text);

}  // namespace tiletune
