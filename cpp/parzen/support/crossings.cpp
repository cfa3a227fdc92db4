#include "parzen/support/crossings.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "parzen/support/numbers.hpp"

namespace parzen {
namespace {

constexpr double kTolerance = 1e-10;
constexpr int kMostRounds = 100;

class Bracket {
 public:
  struct Point {
    double x, y;
  };

  Bracket(Point below, Point reached)
      : aim_(std::min({-below.y, reached.y, kLargest}) * (kTolerance / 2)),
        a_{below.x, below.y - aim_},
        b_{reached.x, reached.y - aim_},
        answer_(reached.x),
        step_(a_.y / (a_.y - b_.y)) {}

  double answer() const { return answer_; }
  bool is_open() const { return !is_found_ && is_within(middle()); }

  double next() const {
    const double x = a_.x * (1 - step_) + b_.x * step_;
    return is_within(x) ? x : middle();
  }

  void take(Point tried) {
    if (tried.y >= 0) answer_ = tried.x;
    is_found_ = tried.y >= 0 && tried.y <= 2 * aim_;
    tried.y -= aim_;
    Point c = std::exchange(a_, tried);
    if ((c.y < 0) != (a_.y < 0)) std::swap(c, b_);
    // The inverse quadratic through the three points, where that is monotone.
    const double place = (a_.x - b_.x) / (c.x - b_.x), rise = (a_.y - b_.y) / (c.y - b_.y);
    const bool is_monotone = rise * rise < place && (1 - rise) * (1 - rise) < 1 - place;
    const double toward_c = (c.x - a_.x) / (b_.x - a_.x) * (b_.y / (c.y - a_.y));
    step_ = is_monotone ? a_.y / (c.y - b_.y) * (toward_c - c.y / (b_.y - a_.y)) : 0.5;
  }

 private:
  double middle() const { return a_.x / 2 + b_.x / 2; }
  bool is_within(double x) const { return x > std::min(a_.x, b_.x) && x < std::max(a_.x, b_.x); }

  double aim_;   // a little above 0, so that a near miss has reached it too
  Point a_, b_;  // the newest point, and the latest on the other side; both less the aim
  double answer_, step_;
  bool is_found_ = false;
};

}  // namespace

std::vector<double> crossings(const Functions& functions, const Table& ends, const Table& values) {
  std::vector<Bracket> brackets;
  std::vector<RowIndex> rows;
  for (RowIndex row = 0; row < ends.rows; ++row) {
    brackets.push_back({{ends(row, 0), values(row, 0)}, {ends(row, 1), values(row, 1)}});
    rows.push_back(row);
  }
  std::vector<double> points, found(rows.size());
  for (int round = 0; round < kMostRounds; ++round) {
    const auto is_closed = [&](RowIndex row) { return !brackets[row].is_open(); };
    rows.erase(std::remove_if(rows.begin(), rows.end(), is_closed), rows.end());
    if (rows.empty()) break;
    points.clear();
    for (const RowIndex row : rows) points.push_back(brackets[row].next());
    functions(points, rows, found.data());
    for (size_t i = 0; i < rows.size(); ++i) brackets[rows[i]].take({points[i], found[i]});
  }
  for (size_t row = 0; row < found.size(); ++row) found[row] = brackets[row].answer();
  return found;
}

}  // namespace parzen
