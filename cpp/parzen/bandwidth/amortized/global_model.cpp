#include "parzen/bandwidth/amortized/global_model.hpp"

#include <optional>
#include <stdexcept>

#include "parzen/bandwidth/quartiles.hpp"
#include "parzen/support/numbers.hpp"

namespace parzen {
namespace {

enum { kLogSize, kMean, kLogDeviation, kSkewness, kLogKurtosis };
// A row is an outlier if it lies this many interdecile ranges past the deciles. No training task
// comes near that, and a sample with such a row has a kurtosis above kLeastOutlierKurtosis.
constexpr double kFence = 200, kLeastOutlierKurtosis = 4;

// The rows inside the fences, if any are outside.
struct Bulk {
  std::vector<double> values, weights;
};

std::optional<Bulk> bulk_of(const Sample& sample, double size) {
  const double origin = typical_value(sample, 0);
  const std::vector<double> deciles = sample_quantiles(sample, 0, size, {0.1, 0.9}, origin);
  const double reach = kFence * (deciles[1] - deciles[0]);
  const Interval fences{origin + (deciles[0] - reach), origin + (deciles[1] + reach)};
  const auto is_inside = [&](double x) { return fences.low <= x && x <= fences.high; };
  if (!(reach > 0) || (is_inside(sample.low[0]) && is_inside(sample.high[0]))) return std::nullopt;
  Bulk bulk;
  for (size_t i = 0; i < sample.size(); ++i) {
    if (!is_inside(sample.points(i, 0))) continue;
    bulk.values.push_back(sample.points(i, 0));
    bulk.weights.push_back(sample.weight(i));
  }
  if (bulk.values.size() < 2) return std::nullopt;
  return bulk;
}

// The least and greatest values. With weights, each is the mean of one observation's worth of mass.
Interval ends_of(const Sample& sample, double size) {
  if (sample.weights) {
    const double origin = typical_value(sample, 0);
    const std::vector<double> ends = sample_quantiles(sample, 0, size, {0, 1}, origin);
    if (origin + ends[0] < origin + ends[1]) return {origin + ends[0], origin + ends[1]};
  }
  return {sample.low[0], sample.high[0]};
}

}  // namespace

GlobalFeatures global_features(const Sample& sample, double size, Interval bounds) {
  // Positions run from 0 to 1 over the sample. A range that would overflow is halved.
  const double scale = std::isfinite(sample.high[0] - sample.low[0]) ? 1 : 0.5;
  const double least = sample.low[0] * scale, range = sample.high[0] * scale - least;
  const auto position = [&](double x) { return (x * scale - least) / range; };
  double mean = 0, second = 0, third = 0, fourth = 0;
  for (size_t i = 0; i < sample.size(); ++i) {
    mean += sample.weight(i) * position(sample.points(i, 0));
  }
  mean /= sample.total_weight;
  for (size_t i = 0; i < sample.size(); ++i) {
    const double offset = position(sample.points(i, 0)) - mean;
    const double square = sample.weight(i) * offset * offset;
    second += square, third += square * offset, fourth += square * offset * offset;
  }
  second = std::max(second, kSmallestNormal);
  const double variance = second / sample.total_weight;

  const Interval ends = ends_of(sample, size);
  const double first = position(ends.low), last = position(ends.high);
  const double margin = std::max(last - first, kEpsilon) / std::max(size - 1, 1.0),
               farthest = 1e100;
  const Interval interval{
      std::isfinite(bounds.low) ? std::max(position(bounds.low), -farthest) : first - margin,
      std::isfinite(bounds.high) ? std::min(position(bounds.high), farthest) : last + margin};
  const double half_width = interval.half_width();
  return {{std::log(size), (mean - interval.centre()) / half_width,
           std::log(std::sqrt(variance * size / (size - 1)) / half_width),
           std::asinh(third / second / std::sqrt(variance)), std::log(fourth / second / variance)},
          std::min(half_width * range / scale, kLargest)};
}

GlobalModel::GlobalModel(std::vector<Layer> layers, std::vector<Limits> limits)
    : layers_(std::move(layers)), limits_(std::move(limits)) {
  bool fits = !layers_.empty() && layers_.back().outputs() == 1 &&
              (layers_[0].inputs() == 1 || layers_[0].inputs() == kGlobalFeatures);
  for (size_t k = 1; k < layers_.size(); ++k) {
    fits &= layers_[k].inputs() == layers_[k - 1].outputs();
  }
  if (!fits) throw std::invalid_argument("the layers' shapes do not fit together");
  bool ordered = !limits_.empty();
  for (const auto& [low, high] : limits_) {
    for (size_t k = 0; k < kGlobalFeatures; ++k) ordered &= low[k] <= high[k];
    ordered &= limits_[0][0][kLogSize] <= low[kLogSize];
  }
  if (!ordered) throw std::invalid_argument("the features' limits are out of order");
}

double GlobalModel::largest_trained_size() const { return std::exp(limits_.back()[1][kLogSize]); }

double GlobalModel::output(const std::array<double, kGlobalFeatures>& features) const {
  size_t widest = kGlobalFeatures;
  for (const Layer& layer : layers_) widest = std::max(widest, layer.stride());
  std::vector<float> scratch(2 * widest);
  float *in = scratch.data(), *out = in + widest;
  for (size_t k = 0; k < kGlobalFeatures; ++k) in[k] = float(features[k]);
  for (const Layer& layer : layers_) {
    layer.apply(in, 0, 1, &layer == &layers_.back() ? Activation::kNone : Activation::kRelu, out);
    std::swap(in, out);
  }
  return log_add(0, in[0]);  // softplus
}

const GlobalModel::Limits& GlobalModel::limits_at(double log_size) const {
  size_t band = limits_.size() - 1;
  // The limits were rounded to single precision.
  while (band && log_size < limits_[band][0][kLogSize] - 1e-6) --band;
  return limits_[band];
}

// The network only sees features like those that it was trained on. Beyond them, h follows the
// scaling that holds for any density: it is proportional to sd and to n^(-1/5).
double GlobalModel::predict(const GlobalFeatures& features) const {
  const auto& given = features.values;
  const auto& [least, most] = limits_at(given[kLogSize]);
  std::array<double, kGlobalFeatures> shown;
  for (size_t k = 0; k < kGlobalFeatures; ++k) {
    shown[k] = std::clamp(given[k], least[k], most[k]);
  }
  const double log_unit =
      given[kLogDeviation] - (layers_[0].inputs() == 1 ? 0 : shown[kLogDeviation]);
  return output(shown) * std::exp(log_unit - (given[kLogSize] - shown[kLogSize]) / 5) *
         features.half_width;
}

// A bound says nothing if it makes the sample ten times as concentrated as any in training.
double GlobalModel::bandwidth_of_bulk(const Sample& bulk, double size, Interval bounds,
                                      const GlobalFeatures& features) const {
  const bool has_low = std::isfinite(bounds.low), has_high = std::isfinite(bounds.high);
  const double least_seen = limits_at(features.values[kLogSize])[0][kLogDeviation];
  if (features.values[kLogDeviation] >= least_seen - std::log(10) || !(has_low || has_high)) {
    return std::clamp(predict(features), kSmallestNormal, kLargest);
  }
  if (has_low && (!has_high || features.values[kMean] > 0)) {
    bounds.low = -kInfinity;
  } else {
    bounds.high = kInfinity;
  }
  return bandwidth_of_bulk(bulk, size, bounds, global_features(bulk, size, bounds));
}

double GlobalModel::bandwidth(const Sample& sample, double size, Interval bounds) const {
  const GlobalFeatures features = global_features(sample, size, bounds);
  if (features.values[kLogKurtosis] > std::log(kLeastOutlierKurtosis)) {
    if (const std::optional<Bulk> bulk = bulk_of(sample, size)) {
      const Sample kept(Table::packed(bulk->values.data(), bulk->values.size()),
                        bulk->weights.data());
      if (kept.low[0] < kept.high[0])
        return bandwidth_of_bulk(kept, size, bounds, global_features(kept, size, bounds));
    }
  }
  return bandwidth_of_bulk(sample, size, bounds, features);
}

}  // namespace parzen
