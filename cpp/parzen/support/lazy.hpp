// A value built on first need, once, whichever thread asks.
#pragma once

#include <atomic>
#include <mutex>

namespace parzen {

// The value is on the heap, so that one never needed costs next to nothing.
template <class T>
class Lazy {
 public:
  ~Lazy() { delete value_.load(std::memory_order_relaxed); }

  // `build` returns a T. If it throws, the next caller tries again.
  template <class Build>
  const T& get(Build&& build) const {
    if (const T* value = value_.load(std::memory_order_acquire)) return *value;
    const std::lock_guard lock(mutex_);
    if (!value_.load(std::memory_order_relaxed))
      value_.store(new T(build()), std::memory_order_release);
    return *value_.load(std::memory_order_relaxed);
  }

 private:
  mutable std::mutex mutex_;
  mutable std::atomic<const T*> value_{nullptr};
};

}  // namespace parzen
