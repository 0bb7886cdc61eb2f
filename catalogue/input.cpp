#include "catalogue/input.hpp"

#include <unistd.h>
#include <zlib.h>

#include <utility>

#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"

namespace tiletune {
namespace {

constexpr unsigned block_bytes = 1 << 20;

}  // namespace

Input::Input(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe"), gzclose) {
  if (!file_) {
    throw InputError("{}: {}", name_, std::generic_category().message(errno));
  }
  gzbuffer(file_.get(), block_bytes / 8);
  fill();
  block_ = without_byte_order_mark(block_);
}

void Input::fill() {
  block_.resize(block_bytes);
  const int count = gzread(file_.get(), block_.data(), block_bytes);
  const int cause = errno;
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error != Z_OK) {
    throw InputError(
        "{}: {}", name_,
        error == Z_ERRNO ? std::generic_category().message(cause) : "the gzip data is cut short or damaged");
  }
  block_.resize(count);
}

std::string_view Input::next() {
  if (!std::exchange(head_is_unread_, false)) {
    fill();
  }
  return block_;
}

std::string Input::text() {
  std::string text;
  while (!next().empty()) {
    if (block_.find('\0') != std::string::npos) {
      throw InputError("{}: not UTF-8 text; save it as UTF-8, and a workbook as CSV", name_);
    }
    if (text.size() + block_.size() > default_size_limit) {
      throw InputError("{}: larger than the limit of {} MiB", name_, default_size_limit >> 20);
    }
    text += block_;
  }
  return text;
}

}  // namespace tiletune
