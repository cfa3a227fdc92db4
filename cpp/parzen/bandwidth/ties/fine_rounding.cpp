#include "parzen/bandwidth/ties/fine_rounding.hpp"

#include "parzen/support/numbers.hpp"

namespace parzen {

// The step may vary, so each stretch has its own: its least gap.
double unexplained_pairs(const Ties& ties) {
  const size_t stretch = std::max<size_t>(256, ties.size() / 32);
  double unexplained = 0;
  for (size_t first = 0; first < ties.size(); first += stretch) {
    double step = kInfinity, adjacent = 0;
    for (size_t j = first; j < std::min(ties.size(), first + stretch); ++j) {
      const double gap = j ? ties[j].value - ties[j - 1].value : kInfinity;
      if (gap < step / 1.25) step = gap, adjacent = 0;
      if (gap < step * 1.25) adjacent += ties[j].count * ties[j - 1].count;
      unexplained += ties[j].count * (ties[j].count - 1) / 2;
    }
    unexplained -= adjacent / 2;
  }
  return unexplained;
}

bool is_finely_rounded(const Ties& ties, double n, Detail detail, double share) {
  if (n < kLeastFinelyRounded || detail == Detail::kOneAxis) return false;
  const double seen = total(ties, &Tie::count), most = share * largest_fine_share(n) * seen;
  return std::all_of(ties.begin(), ties.end(), [&](const Tie& tie) { return tie.count < most; }) &&
         unexplained_pairs(ties) < share * allowed_duplicates(detail) * seen * seen / 2 / n;
}

}  // namespace parzen
