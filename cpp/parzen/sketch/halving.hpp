// The order in which halving the widest axis meets the cells, with each axis in its own scale.
#pragma once

#include <cstring>

#include "parzen/sketch/cell.hpp"

namespace parzen {

// The depths of cuts between equal values, and between values of opposite signs.
constexpr int kSame = -100000, kOpposite = 5000;

inline int exponent_of(double x) {
  std::uint64_t bits;
  std::memcpy(&bits, &x, sizeof bits);
  return int(bits >> 52 & 0x7FF);
}

// log2 of the width of the least interval from halving that holds both, plus a constant.
inline int level_between(double a, double b) {
  if (a == b) return kSame;
  std::uint64_t bits[2];
  std::memcpy(bits, std::array{a, b}.data(), sizeof bits);
  const std::uint64_t differing = bits[0] ^ bits[1];
  if (differing >> 63) return kOpposite;
  const int top = std::max(exponent_of(a), exponent_of(b));
  return differing >> 52 ? top : top - 52 + exponent_of(double(std::int64_t(differing))) - 1023;
}

template <size_t Dim>
class Halving {
 public:
  Halving(const Cell<Dim>* held, size_t count, const Cells<Dim>& fresh);

  // The depth of the cut between two cells, higher for wider boxes, and the axis that it cuts.
  std::pair<int, size_t> cut(const Cell<Dim>& a, const Cell<Dim>& b) const {
    std::pair<int, size_t> top{kSame, 0};
    for (size_t j = 0; j < Dim; ++j) {
      const int level = level_between(a.mean[j], b.mean[j]);
      const int depth = level == kOpposite ? level : level - scales_[j];
      if (level != kSame) top = std::max(top, {depth * int(Dim) + int(j), j});
    }
    return top;
  }
  bool operator()(const Cell<Dim>& a, const Cell<Dim>& b) const {
    const size_t axis = Dim == 1 ? 0 : cut(a, b).second;
    return a.mean[axis] < b.mean[axis];
  }
  void sort(Cells<Dim>& cells) const;

 private:
  std::int64_t key(const Cell<Dim>& cell, const double* per_unit, const double* start) const;
  void presort(Cells<Dim>& cells, size_t skipped) const;
  void sort_runs(Cell<Dim>* first, Cell<Dim>* last) const;

  int scales_[Dim] = {};
  double centres_[Dim] = {};
};

}  // namespace parzen
