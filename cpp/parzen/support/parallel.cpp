#include "parzen/support/parallel.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <limits>
#include <mutex>

#ifdef _OPENMP
#include <omp.h>
#endif
#if defined(_OPENMP) && defined(__unix__)
#include <pthread.h>
#endif

namespace parzen {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kPollInterval = std::chrono::milliseconds(100);
// Each thread must get this much work: waking one costs tens of microseconds, and far more on a
// busy machine.
constexpr double kNanosecondsPerThread = 100e3;

size_t thread_cap = std::numeric_limits<size_t>::max();
void (*interrupt_poll)() = nullptr;

#if defined(_OPENMP) && defined(__unix__)
// A forked child inherits libgomp's record of its pool but not the threads, and would wait for
// them for ever. Releasing the pool first lets parent and child each start a new one.
[[maybe_unused]] const int fork_handler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif

struct Stopped {};

struct Loop {
  std::atomic<bool> failed{false};
  std::mutex mutex;
  std::exception_ptr failure;
};

struct ThreadState {
  Loop* loop = nullptr;  // the multi-threaded loop that this thread is in
  bool is_helper = false;
  Clock::time_point last_poll;
};
thread_local ThreadState thread_state;

class Counter final : public TaskQueue {
 public:
  explicit Counter(size_t count) : count_(count) {}
  bool next(size_t& task) override {
    task = next_.fetch_add(1, std::memory_order_relaxed);
    if (task >= count_) return false;
    if (task > 0) checkpoint();
    return true;
  }

 private:
  const size_t count_;
  std::atomic<size_t> next_{0};
};

#ifdef _OPENMP
void run_on_threads(int threads, TaskQueue& tasks, const std::function<void(TaskQueue&)>& worker) {
  Loop loop;
#pragma omp parallel num_threads(threads)
  {
    thread_state.loop = &loop;
    thread_state.is_helper = omp_get_thread_num() != 0;
    try {
      worker(tasks);
    } catch (const Stopped&) {
    } catch (...) {
      const std::lock_guard lock(loop.mutex);
      if (!loop.failure) loop.failure = std::current_exception();
      loop.failed = true;
    }
    thread_state.loop = nullptr;
  }
  if (loop.failure) std::rethrow_exception(loop.failure);
}
#endif

}  // namespace

size_t thread_count() {
#ifdef _OPENMP
  // Read on each call: threadpoolctl changes it.
  return std::min(thread_cap, static_cast<size_t>(omp_get_max_threads()));
#else
  return 1;
#endif
}

size_t swap_own_threads([[maybe_unused]] size_t count) {
#ifdef _OPENMP
  const int before = omp_get_max_threads();
  omp_set_num_threads(static_cast<int>(count));
  return static_cast<size_t>(before);
#else
  return 1;
#endif
}

void set_thread_cap(size_t cap) { thread_cap = cap; }
void set_interrupt_poll(void (*poll)()) { interrupt_poll = poll; }

void checkpoint() {
  ThreadState& state = thread_state;
  if (state.loop && state.loop->failed.load(std::memory_order_relaxed)) throw Stopped{};
  if (state.is_helper || !interrupt_poll) return;
  const auto now = Clock::now();
  if (now - state.last_poll < kPollInterval) return;
  state.last_poll = now;
  interrupt_poll();
}

void run_workers(size_t count, [[maybe_unused]] double nanoseconds,
                 const std::function<void(TaskQueue&)>& worker) {
  if (count == 0) return;
  Counter tasks(count);
#ifdef _OPENMP
  const double useful = std::min(double(count), nanoseconds / kNanosecondsPerThread);
  if (useful >= 2 && !thread_state.loop) {
    const int threads = static_cast<int>(std::min(useful, double(thread_count())));
    if (threads > 1) return run_on_threads(threads, tasks, worker);
  }
#endif
  worker(tasks);
}

}  // namespace parzen
