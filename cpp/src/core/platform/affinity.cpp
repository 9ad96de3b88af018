#include "core/platform/affinity.h"

#ifdef __linux__
#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <set>

#include "core/platform/environment.h"
#include "core/platform/text_files.h"
#endif

namespace lanewise {

#ifdef __linux__

namespace {

constexpr size_t kMaskBytes = sizeof(Affinity::Mask::sets);

bool openmp_may_bind_threads() {
  const auto names = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};
  return std::any_of(names.begin(), names.end(),
                     [](const char* name) { return environment_text(name).has_value(); });
}

/// There may be several, since wheels bring their own under names such as libgomp-a34b3233.so.1.
std::set<std::string> loaded_openmp_runtimes() {
  std::set<std::string> paths;
  for (const std::string& line : split(read_file("/proc/self/maps"), "\n")) {
    for (const char* name : {"/libgomp", "/libomp", "/libiomp"}) {
      if (line.find(name) != std::string::npos) paths.insert(line.substr(line.find('/')));
    }
  }
  return paths;
}

std::vector<Affinity::Mask> places_of(void* runtime) {
  const auto place_count = reinterpret_cast<int (*)()>(dlsym(runtime, "omp_get_num_places"));
  const auto core_count = reinterpret_cast<int (*)(int)>(dlsym(runtime, "omp_get_place_num_procs"));
  const auto list_cores =
      reinterpret_cast<void (*)(int, int*)>(dlsym(runtime, "omp_get_place_proc_ids"));
  if (place_count == nullptr || core_count == nullptr || list_cores == nullptr) return {};
  std::vector<Affinity::Mask> places(place_count());
  for (int place = 0; place < static_cast<int>(places.size()); ++place) {
    std::vector<int> ids(core_count(place));
    list_cores(place, ids.data());
    for (const int id : ids) CPU_SET_S(id, kMaskBytes, places[place].sets);
  }
  return places;
}

}  // namespace

Affinity::Affinity() {
  if (sched_getaffinity(0, kMaskBytes, mask_.sets) != 0 || !openmp_may_bind_threads()) return;
  // Asking LLVM's runtime for its places may be what binds this thread.
  is_inherited_ = false;
  const auto is_own = [own = mask_](const Mask& place) {
    return CPU_EQUAL_S(kMaskBytes, place.sets, own.sets);
  };
  for (const std::string& path : loaded_openmp_runtimes()) {
    void* runtime = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (runtime == nullptr) continue;
    const std::vector<Mask> places = places_of(runtime);
    dlclose(runtime);
    if (std::none_of(places.begin(), places.end(), is_own)) continue;
    for (const Mask& place : places) CPU_OR_S(kMaskBytes, mask_.sets, mask_.sets, place.sets);
  }
}

unsigned Affinity::count() const {
  const int found = CPU_COUNT_S(kMaskBytes, mask_.sets);
  return found > 0 ? found : std::thread::hardware_concurrency();
}

void Affinity::apply_to(std::thread& thread) const {
  if (!is_inherited_) pthread_setaffinity_np(thread.native_handle(), kMaskBytes, mask_.sets);
}

void move_off_this_core(std::thread::native_handle_type thread, size_t taken) noexcept {
  const int core = sched_getcpu();
  Affinity::Mask allowed{};
  if (core < 0 || pthread_getaffinity_np(thread, kMaskBytes, allowed.sets) != 0 ||
      static_cast<size_t>(CPU_COUNT_S(kMaskBytes, allowed.sets)) <= taken)
    return;
  Affinity::Mask others = allowed;
  CPU_CLR_S(core, kMaskBytes, others.sets);
  if (pthread_setaffinity_np(thread, kMaskBytes, others.sets) == 0)
    pthread_setaffinity_np(thread, kMaskBytes, allowed.sets);
}

#else

void move_off_this_core(std::thread::native_handle_type /*thread*/, size_t /*taken*/) noexcept {}

Affinity::Affinity() = default;

unsigned Affinity::count() const { return std::thread::hardware_concurrency(); }

void Affinity::apply_to(std::thread& /*thread*/) const {}

#endif

}  // namespace lanewise
