// What some sqrt(n) rows tell of a sample's ties.
#pragma once

#include "parzen/bandwidth/ties.hpp"

namespace parzen {

struct Repeats {
  size_t pairs = 0, copies = 0;  // tied pairs, and the most copies of one value
  double commonest = 0;

  bool exceed(Repeats most) const { return pairs > most.pairs || copies > most.copies; }
  bool are_of_one_value() const { return pairs > 0 && pairs == copies * (copies - 1) / 2; }
};

// The first and fewest probes.
struct Glimpse {
  Repeats repeats;
  bool is_cut_short;  // by a value too common for fine rounding

  explicit Glimpse(const Table& column);
  // Pairs per observation, unless it was cut short.
  double tied() const { return double(repeats.pairs) / 50; }
};

bool may_have_ties(const Table& column, Detail detail, const Glimpse& glimpse);

}  // namespace parzen
