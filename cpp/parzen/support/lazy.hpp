// A value built on first need, once, whichever thread asks.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <utility>

namespace parzen {

template <class T>
class Lazy {
 public:
  // `build` returns a T. If it throws, the next caller tries again.
  template <class Build>
  const T& get(Build&& build) const {
    if (!ready_.load(std::memory_order_acquire)) {
      const std::lock_guard lock(mutex_);
      if (!value_) value_.emplace(InPlace<Build>{build});
      ready_.store(true, std::memory_order_release);
    }
    return value_->value;
  }

 private:
  template <class Build>
  struct InPlace {
    Build& build;
  };
  // Takes `build`'s result without a move, so T may hold a mutex.
  struct Holder {
    template <class Build>
    explicit Holder(InPlace<Build> from) : value(from.build()) {}
    T value;
  };

  mutable std::mutex mutex_;
  mutable std::atomic<bool> ready_{false};
  mutable std::optional<Holder> value_;
};

}  // namespace parzen
