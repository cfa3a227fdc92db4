// Aligned arrays that are not zeroed when resized.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace parzen {

template <class T>
struct BufferAllocator {
  using value_type = T;
  static constexpr std::size_t kAlignment = 64;

  BufferAllocator() = default;
  template <class U>
  BufferAllocator(const BufferAllocator<U>&) {}

  std::size_t max_size() const { return PTRDIFF_MAX / 2 / sizeof(T); }
  T* allocate(std::size_t count) {
    const std::size_t bytes = count * sizeof(T);
    // Aligned by hand: an aligned `new` bypasses malloc's quick path, which small calls live on.
    auto* block = static_cast<unsigned char*>(::operator new(bytes + kAlignment));
    const std::size_t skipped = kAlignment - reinterpret_cast<std::uintptr_t>(block) % kAlignment;
    block[skipped - 1] = static_cast<unsigned char>(skipped);
    void* memory = block + skipped;
#ifdef MADV_HUGEPAGE
    // Faulting in small pages costs more than one pass of arithmetic over them.
    if (bytes >= std::size_t{1} << 22) {
      const auto page = reinterpret_cast<std::uintptr_t>(memory) & ~std::uintptr_t{4095};
      madvise(reinterpret_cast<void*>(page), bytes, MADV_HUGEPAGE);
    }
#endif
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t) {
    auto* aligned = reinterpret_cast<unsigned char*>(memory);
    ::operator delete(aligned - aligned[-1]);
  }

  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
  template <class U, class... Args>
  void construct(U* place, Args&&... args) {
    ::new (static_cast<void*>(place)) U(std::forward<Args>(args)...);
  }
  friend bool operator==(BufferAllocator, BufferAllocator) { return true; }
  friend bool operator!=(BufferAllocator, BufferAllocator) { return false; }
};

template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

}  // namespace parzen
