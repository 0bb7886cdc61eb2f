#include "tuner/system/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace tiletune {
namespace {

// A worker that a kernel has scribbled over could announce any length.
constexpr uint64_t longest_message = uint64_t{1} << 36;

/// The length of a message, and room for one descriptor to travel with it.
struct Header {
  Header() = default;
  Header(const Header&) = delete;
  Header& operator=(const Header&) = delete;

  uint64_t length = 0;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  iovec part{.iov_base = &length, .iov_len = sizeof length};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) {
    result = call();
  }
  return result;
}

bool wait_for(const Descriptor& socket, int16_t events, std::optional<double> seconds) {
  pollfd watched{.fd = socket.number(), .events = events};
  const int milliseconds = seconds ? static_cast<int>(std::clamp(*seconds * 1000, 1.0, 2e9)) : -1;
  return checked(uninterrupted([&] { return poll(&watched, 1, milliseconds); }), "wait for a process") > 0;
}

}  // namespace

void Channel::send(std::string_view bytes, const Descriptor* attachment) const {
  Header header;
  header.length = bytes.size();
  if (attachment != nullptr) {
    cmsghdr* rights = CMSG_FIRSTHDR(&header.message);
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    const int number = attachment->number();
    std::memcpy(CMSG_DATA(rights), &number, sizeof number);
  } else {
    header.message.msg_controllen = 0;
  }
  ssize_t sent = uninterrupted([&] { return sendmsg(socket_.number(), &header.message, MSG_NOSIGNAL); });
  while (sent > 0 && !bytes.empty()) {
    sent = uninterrupted([&] { return ::send(socket_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL); });
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

std::variant<Message, Silence> Channel::receive(std::optional<double> seconds) const {
  if (!wait_for(socket_, POLLIN, seconds)) {
    return Silence::timed_out;
  }
  Header header;
  const ssize_t received =
      uninterrupted([&] { return recvmsg(socket_.number(), &header.message, MSG_WAITALL | MSG_CMSG_CLOEXEC); });
  if (received != sizeof header.length || header.length > longest_message) {
    return Silence::closed;
  }
  Message message{.bytes = std::string(header.length, '\0')};
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header.message)) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights), sizeof number);
    message.attachment = Descriptor(number);
  }
  for (size_t done = 0; done < header.length;) {
    const ssize_t part =
        uninterrupted([&] { return recv(socket_.number(), &message.bytes[done], header.length - done, 0); });
    if (part <= 0) {
      return Silence::closed;
    }
    done += part;
  }
  return message;
}

void Channel::wait_until_closed() const { wait_for(socket_, POLLRDHUP, std::nullopt); }

}  // namespace tiletune
