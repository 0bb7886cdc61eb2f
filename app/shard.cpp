#include "app/shard.hpp"

#include <array>
#include <charconv>
#include <filesystem>

#include "catalogue/errors.hpp"
#include "catalogue/text.hpp"
#include "tuner/store/store.hpp"

namespace tiletune {
namespace {

constexpr int most_shards = 1'000'000;

std::optional<int> number_in(std::string_view text) {
  int number = 0;
  text = trimmed(text);
  return is_digits(text) && std::from_chars(text.begin(), text.end(), number).ec == std::errc() ? std::optional(number)
                                                                                                : std::nullopt;
}

std::optional<int> variable(const char* name) {
  const char* text = std::getenv(name);
  const std::optional<int> number = text != nullptr ? number_in(text) : std::nullopt;
  if (text != nullptr && !number) {
    throw InputError("--shard auto: {} is {}, and not a whole number", name, excerpt(text));
  }
  return number;
}

std::optional<Shard> array_task() {
  const std::optional<int> id = variable("SLURM_ARRAY_TASK_ID");
  const std::optional<int> count = variable("SLURM_ARRAY_TASK_COUNT");
  if (!id || !count) {
    return std::nullopt;
  }
  const int first = variable("SLURM_ARRAY_TASK_MIN").value_or(0);
  const int step = std::max(variable("SLURM_ARRAY_TASK_STEP").value_or(1), 1);
  if (const std::optional<int> last = variable("SLURM_ARRAY_TASK_MAX"); last && (*last - first) / step != *count - 1) {
    throw InputError("--shard auto: this array has gaps; use a range, as in --array=0-7, or give --shard I/N");
  }
  return Shard{.index = (*id - first) / step, .count = *count};
}

std::optional<Shard> rank() {
  // A batch script runs once, whatever number of tasks it has asked for.
  const char* environment = std::getenv("ENVIRONMENT");
  const bool in_batch_script = environment != nullptr && environment == std::string_view("BATCH");
  // Under mpirun, Slurm's variables are those of the launcher's daemons.
  const std::array<std::array<const char*, 3>, 4> launchers{{
      {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
      {"PMI_RANK", "PMI_SIZE", std::getenv("MPI_LOCALRANKID") != nullptr ? "MPI_LOCALRANKID" : "SLURM_LOCALID"},
      {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"},
      {"SLURM_PROCID", in_batch_script ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS", "SLURM_LOCALID"},
  }};
  for (const auto& [index_name, count_name, local_name] : launchers) {
    const std::optional<int> index = variable(index_name);
    const std::optional<int> count = variable(count_name);
    if (index && count) {
      return Shard{.index = *index, .count = *count, .local_rank = variable(local_name).value_or(0)};
    }
  }
  return std::nullopt;
}

Shard checked(const Shard& shard) {
  if (shard.count > most_shards || shard.index < 0 || shard.index >= shard.count) {
    throw InputError("--shard {}/{}: I counts from 0 and is below N, which may be {} at most", shard.index, shard.count,
                     most_shards);
  }
  return shard;
}

Shard from_environment() {
  const std::optional<Shard> task = array_task();
  const std::optional<Shard> process = rank();
  if (!task && !process) {
    throw InputError(
        "--shard auto: this is no Slurm array task, and was not started by srun or mpirun; give --shard I/N");
  }
  const Shard outer = checked(task.value_or(Shard()));
  const Shard inner = checked(process.value_or(Shard()));
  const int64_t count = std::min<int64_t>(int64_t{outer.count} * inner.count, most_shards + 1);
  return checked({.index = count > most_shards ? 0 : (outer.index * inner.count) + inner.index,
                  .count = static_cast<int>(count),
                  .is_automatic = true,
                  .local_rank = inner.local_rank});
}

}  // namespace

Shard Shard::parse(const std::string& text) {
  if (lower_case(text) == "auto") {
    return from_environment();
  }
  const std::vector<std::string_view> parts = split(text, '/');
  const std::optional<int> index = number_in(parts.front());
  const std::optional<int> count = parts.size() == 2 ? number_in(parts.back()) : std::nullopt;
  if (!index || !count) {
    throw InputError("--shard takes I/N, as in 0/4, or auto, and not {}", excerpt(text));
  }
  return checked({.index = *index, .count = *count});
}

void Shard::keep_share(std::vector<Problem>& problems) const {
  std::erase_if(problems, [&](const Problem& problem) { return count > 1 && problem_id(problem) % count != index; });
}

std::string Shard::own_file(const std::string& path) const {
  std::filesystem::path file(path);
  if (!is_automatic || path.starts_with("/dev/")) {
    return path;
  }
  return file.replace_extension(fmt::format(".shard-{}{}", index, file.extension().string()));
}

}  // namespace tiletune
