#pragma once

#include <optional>
#include <string>
#include <variant>

#include "tuner/system/descriptor.hpp"

namespace tiletune {

struct Message {
  std::string bytes;
  Descriptor attachment;
};

/// Why no message came.
enum class Silence : uint8_t { closed, timed_out };

/// One end of a socket that carries whole messages.
class Channel {
 public:
  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  /// A closed channel is not an error here: the next `receive` reports it.
  void send(std::string_view bytes, const Descriptor* attachment = nullptr) const;
  [[nodiscard]] std::variant<Message, Silence> receive(std::optional<double> seconds = std::nullopt) const;
  void wait_until_closed() const;

 private:
  Descriptor socket_;
};

}  // namespace tiletune
