#pragma once

#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name.

namespace tiletune {

/// A file or standard input (`-`), plain or gzip, read a block at a time. Every failure is an InputError.
class Input {
 public:
  explicit Input(const std::string& path);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// The first block, without a byte-order mark, until `next` has been called twice.
  [[nodiscard]] std::string_view head() const { return block_; }
  /// Each block in turn, and then empty ones.
  std::string_view next();
  /// All the blocks, which must be text and within the size limit.
  std::string text();

 private:
  void fill();

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string block_;
  bool head_is_unread_ = true;
};

}  // namespace tiletune
