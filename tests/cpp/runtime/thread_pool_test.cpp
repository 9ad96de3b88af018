#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "support/testing.h"

namespace lanewise::test {
namespace {

using namespace std::chrono_literals;

bool visits_each_once(size_t count) {
  std::vector<std::atomic<int>> visits(count);
  default_scheduler().parallel_for(count, [&](size_t index) { ++visits[index]; });
  return std::all_of(visits.begin(), visits.end(), [](const auto& each) { return each == 1; });
}

/// Whether `count` tasks can all be running at the same moment. Each then calls `then`.
bool meet(size_t count, const std::function<void()>& then = [] {}) {
  std::atomic<size_t> arrived{0};
  std::atomic<bool> gave_up{false};
  const auto deadline = std::chrono::steady_clock::now() + 50s;
  default_scheduler().parallel_for(count, [&](size_t /*index*/) {
    ++arrived;
    while (arrived < count && !gave_up) {
      std::this_thread::sleep_for(100us);
      if (std::chrono::steady_clock::now() > deadline) gave_up = true;
    }
    then();
  });
  return !gave_up;
}

TEST_CASE("the pool runs each task once, as it grows and shrinks") {
  for (const int threads : {1, 2, 7, 3}) {
    const ScopedThreads scoped(threads);
    CHECK(get_num_threads() == threads);
    for (int i = 0; i < scaled(100); ++i) {
      for (const size_t count : {0, 1, 2, 5, 40}) REQUIRE(visits_each_once(count));
    }
  }
}

TEST_CASE("the pool's threads really run together, and wake after a sleep") {
  const ScopedThreads scoped(4);
  CHECK(meet(4));
  std::this_thread::sleep_for(20ms);
  CHECK(meet(4));
}

TEST_CASE("the pool takes 1 to 1024 threads") {
  const ScopedThreads scoped(1024);
  for (const int count : {0, -1, 1025}) {
    check_failure(thrown_by([&] { set_num_threads(count); }), ErrorCode::INVALID_VALUE, "1024");
  }
  CHECK(get_num_threads() == 1024);
}

TEST_CASE("a nested call runs on its own thread") {
  const ScopedThreads scoped(3);
  std::atomic<int> inline_tasks{0};
  CHECK(meet(3, [&] {
    const std::thread::id outer = std::this_thread::get_id();
    default_scheduler().parallel_for(
        5, [&](size_t /*index*/) { inline_tasks += std::this_thread::get_id() == outer; });
  }));
  CHECK(inline_tasks == 15);
}

TEST_CASE("callers that contend for the pool all finish") {
  const ScopedThreads scoped(3);
  std::atomic<int> failures{0};
  std::vector<std::thread> callers(4);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int i = 0; i < scaled(2000); ++i) failures += !visits_each_once(6);
    });
  }
  for (std::thread& caller : callers) caller.join();
  CHECK(failures == 0);
}

TEST_CASE("an exception on a worker reaches the caller, and the pool works on") {
  const ScopedThreads scoped(3);
  const std::thread::id caller = std::this_thread::get_id();
  const auto throw_on_workers = [caller] {
    if (std::this_thread::get_id() != caller) throw std::domain_error("from a worker");
  };
  CHECK_THROWS_AS(meet(3, throw_on_workers), std::domain_error);
  CHECK(meet(3));
}

TEST_SUITE("process") {
  TEST_CASE("a forked child gets a pool of its own") {
    const ScopedThreads scoped(3);
    REQUIRE(meet(3));
    CHECK(holds_in_child([] { return meet(3); }));
  }

  TEST_CASE("a child that is forked during another thread's job can use the pool") {
    const ScopedThreads scoped(2);
    std::atomic<int> running{0};
    std::atomic<bool> is_over{false};
    std::thread other([&] {
      meet(2, [&] {
        ++running;
        while (!is_over) std::this_thread::sleep_for(1ms);
      });
    });
    while (running < 2) std::this_thread::sleep_for(1ms);
    CHECK(holds_in_child([] { return meet(2); }));
    is_over = true;
    other.join();
  }

  TEST_CASE("the caller does the work when no thread can be started") {
    const ScopedThreads scoped(4);
    CHECK(holds_in_child([] {
      // No address space has room for such a stack.
      pthread_attr_t attributes;
      pthread_attr_init(&attributes);
      pthread_attr_setstacksize(&attributes, size_t{1} << 60);
      pthread_setattr_default_np(&attributes);
      try {
        std::thread([] {}).join();
        return false;
      } catch (const std::system_error&) {
        return visits_each_once(4) && visits_each_once(9);
      }
    }));
  }
}

}  // namespace
}  // namespace lanewise::test
