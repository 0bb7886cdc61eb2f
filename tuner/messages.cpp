#include "tuner/messages.hpp"

#include <nlohmann/json.hpp>

#include "catalogue/errors.hpp"

namespace nlohmann {

template <class T>
struct adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

template <class... Alternatives>
struct adl_serializer<std::variant<Alternatives...>> {
  static void to_json(json& out, const std::variant<Alternatives...>& value) {
    std::visit([&](const auto& held) { out = json::array({value.index(), held}); }, value);
  }
  static void from_json(const json& in, std::variant<Alternatives...>& value) {
    size_t index = 0;
    ((index++ == in.at(0) ? void(value = in.at(1).get<Alternatives>()) : void()), ...);
  }
};

}  // namespace nlohmann

namespace tiletune {

namespace reference {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Allowance, fma, tensor_core, approximate, indexed_axis)
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceInfo, kind, id, model, driver, ordinal, architecture, multiprocessors,
                                   shared_bytes_per_cube, cache_bytes, memory_bytes, vector_bytes, vector_registers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceFile, path, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Address, buffer, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorMapRecipe, base, element_bytes, extents, stride_bytes, box, swizzle_bytes,
                                   steps)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, cubes, units, shared_bytes, arguments)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VendorCall, module, algorithm)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, launches, vendor, workspace_bytes, arithmetic)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, fingerprint, plan, binaries)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BenchSetup, device, fenced, warm)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrialHeader, problem_line, kind, allowances, inspectors)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ValidateRequest, job)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SampleRequest, job, samples, give_up_above_us, inspect, racing, eviction)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EvaluateRequest, job)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompileRequest, target, architecture, line_information, source, entry, user_files,
                                   include_folder, output)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Clocks, sm_mhz, memory_mhz, throttled)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reply, status, machine_error, reason, samples_us, clocks, outputs)

// MessagePack, unlike JSON, carries strings that are not UTF-8.
template <class T>
std::string encode(const T& value) {
  std::string bytes;
  nlohmann::json::to_msgpack(value, bytes);
  return bytes;
}

template <class T>
T decode(const std::string& bytes) {
  return nlohmann::json::from_msgpack(bytes).get<T>();
}

template std::string encode(const Plan&);
template std::string encode(const WorkerRequest&);
template std::string encode(const CompileRequest&);
template WorkerRequest decode(const std::string&);
template CompileRequest decode(const std::string&);

std::string reply_with(const std::function<Reply()>& work) {
  try {
    return encode(work());
  } catch (const Fault& fault) {
    return encode(Reply{.status = fault.status, .reason = fault.what()});
  } catch (const std::bad_alloc&) {
    return encode(Reply{.status = Status::skipped, .reason = "out of memory"});
  } catch (const std::exception& error) {
    return encode(Reply{.machine_error = true, .reason = error.what()});
  }
}

Reply accept_reply(const std::string& bytes) {
  auto reply = decode<Reply>(bytes);
  if (reply.machine_error) {
    throw MachineError("{}", reply.reason);
  }
  if (reply.status != Status::passed) {
    throw Fault(reply.status, reply.reason);
  }
  return reply;
}

}  // namespace tiletune
