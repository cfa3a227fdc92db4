// The one parallel loop, and the way a long call is interrupted.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

#include "parzen/support/table.hpp"

namespace parzen {

// Threads that a parallel loop may use now.
size_t thread_count();
// Caps thread_count(), for a container's CPU quota.
void set_thread_cap(size_t cap);
// Sets the threads for loops that the calling thread starts, and returns the number before.
size_t swap_own_threads(size_t count);
// `poll` runs on the calling thread a few times a second in long loops, and throws to stop them.
void set_interrupt_poll(void (*poll)());
// Lets an interruption through. A task that can run for long calls this every millisecond or so.
void checkpoint();

// Hands out the indices 0 .. count - 1 to the threads of one loop.
class TaskQueue {
 public:
  virtual bool next(size_t& task) = 0;

 protected:
  ~TaskQueue() = default;
};

// Runs `worker` once on each thread; each sets up its scratch space and then drains the queue.
// `nanoseconds` estimates the whole loop on one thread: short loops and nested loops stay serial.
// A task's result must not depend on which thread takes it. The first exception is rethrown.
void run_workers(size_t count, double nanoseconds, const std::function<void(TaskQueue&)>& worker);
template <class Worker>
void parallel_workers(size_t count, double nanoseconds, const Worker& worker) {
  run_workers(count, nanoseconds, std::cref(worker));  // a copy would be allocated
}

template <class Body>
void parallel_for(size_t count, double nanoseconds, const Body& body) {
  parallel_workers(count, nanoseconds, [&](TaskQueue& tasks) {
    for (size_t task; tasks.next(task);) body(task);
  });
}

// A cut of `count` items into parts that depends on `count` alone, so that merging the parts'
// results in order gives the same bits on any number of threads.
struct Partition {
  size_t count, part_size;

  Partition(size_t items, size_t min_part_size, size_t max_parts)
      : count(items),
        part_size(round_up(std::max(min_part_size, ceil_div(items, max_parts)), 64)) {}
  size_t parts() const { return ceil_div(count, part_size); }
  size_t begin(size_t part) const { return part * part_size; }
  size_t end(size_t part) const { return std::min(count, (part + 1) * part_size); }
};

// Calls body(begin, end) on consecutive ranges that cover 0 .. count.
template <class Body>
void parallel_ranges(size_t count, double nanoseconds_each, const Body& body) {
  const Partition cut(count, 8192, 1 << 16);
  parallel_for(cut.parts(), nanoseconds_each * double(count),
               [&](size_t part) { body(cut.begin(part), cut.end(part)); });
}

}  // namespace parzen
