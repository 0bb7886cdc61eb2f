#pragma once

#include <SQLiteCpp/SQLiteCpp.h>

#include <string>
#include <vector>

namespace tiletune {

/// Opens a store's file, laying out its tables if it is new and `create` allows. Throws a MachineError, having changed
/// nothing, if the file is anything but a store that this version can read.
SQLite::Database open_database(const std::string& path, bool create);

/// Lists of numbers are stored as JSON arrays, which SQLite's json_each can read.
template <class Number>
std::string to_list(const std::vector<Number>& numbers);

template <class Number>
std::vector<Number> from_list(std::string_view text);

}  // namespace tiletune
