#include "parzen/bandwidth/amortized/local_model.hpp"

#include <stdexcept>

#include "parzen/bandwidth/amortized/local_features.hpp"

namespace parzen {
namespace {

enum { kEmbed, kSummarise, kBroadcast, kJoin, kRefine, kOutput, kLayerCount };
// Rows that pass through the last layers together, in cache.
constexpr size_t kRowsAtOnce = 60;
constexpr double kWidestSpan = 1e30;
// Bounds this many ranges apart are as good as none.
constexpr double kDistant = 1e6;

Buffer<float> applied(const Layer& layer, const Buffer<float>& in, size_t rows,
                      Activation activation) {
  Buffer<float> out(rows * layer.stride());
  layer.apply(in.data(), in.size() / rows, rows, activation, out.data());
  return out;
}

// Each probe's bandwidth over its radius.
std::vector<double> predict(const std::vector<Layer>& layers, const LocalFeatures& features) {
  const size_t rows = features.probes.size(), width = layers[kEmbed].stride();
  const Buffer<float> embedded = applied(layers[kEmbed], features.table, rows, Activation::kRelu);
  Buffer<float> mean(width, 0.0f);
  for (size_t i = 0; i < rows; ++i) {
    const float share = features.shares[i] > 1e-20 ? float(features.shares[i]) : 0;
    for (size_t j = 0; j < width; ++j) mean[j] += share * embedded[i * width + j];
  }
  const Buffer<float> summary = applied(layers[kSummarise], mean, 1, Activation::kRelu);
  const Buffer<float> context = applied(layers[kBroadcast], summary, 1, Activation::kNone);

  const Layer &join = layers[kJoin], &refine = layers[kRefine], &output = layers[kOutput];
  Buffer<float> joined(kRowsAtOnce * join.stride()), refined(kRowsAtOnce * refine.stride());
  Buffer<float> outputs(kRowsAtOnce * output.stride());
  std::vector<double> ratios(rows);
  for (size_t first = 0; first < rows; first += kRowsAtOnce) {
    const size_t count = std::min(kRowsAtOnce, rows - first);
    join.apply(&embedded[first * width], width, count, Activation::kRelu, joined.data(),
               context.data());
    refine.apply(joined.data(), join.stride(), count, Activation::kRelu, refined.data());
    output.apply(refined.data(), refine.stride(), count, Activation::kNone, outputs.data());
    for (size_t i = 0; i < count; ++i) {
      const double raw = outputs[i * output.stride()];
      ratios[first + i] = std::exp(kLargestLogRatio * std::tanh(raw / kLargestLogRatio));
    }
  }
  return ratios;
}

}  // namespace

LocalModel::LocalModel(std::vector<Layer> layers, double largest_trained_size)
    : layers_(std::move(layers)), largest_size_(largest_trained_size) {
  const auto feeds = [&](size_t from, size_t to) {
    return layers_[from].outputs() == layers_[to].inputs();
  };
  if (!(layers_.size() == kLayerCount && layers_[kEmbed].inputs() == kLocalFeatures &&
        feeds(kEmbed, kSummarise) && feeds(kSummarise, kBroadcast) && feeds(kBroadcast, kRefine) &&
        feeds(kEmbed, kJoin) && feeds(kJoin, kRefine) && feeds(kRefine, kOutput) &&
        layers_[kOutput].outputs() == 1)) {
    throw std::invalid_argument("the layers' shapes do not fit together");
  }
}

void LocalModel::bandwidths(const Sample& sample, const double* counts, double size,
                            Interval bounds, double* out) const {
  // A larger sample is shown to the network as one of the largest size that it was trained on.
  const double shown = std::clamp(size, 2.0, largest_size_), thinning = std::min(shown / size, 1.0);
  const Sites sites(sample, counts, shown);
  const LocalFeatures features = local_features(sites, thinning, bounds);
  const std::vector<double> ratios = predict(layers_, features);

  // The log score would insure against the unseen with kernels far wider than the data. And one
  // estimate cannot hold bandwidths that differ by much more than kWidestSpan^2.
  const double width = bounds.high - bounds.low;
  const double least = std::max(features.typical_radius / kWidestSpan, kSmallestNormal);
  const double most = std::min({width < kDistant * sites.range ? 2 * width : sites.range,
                                features.typical_radius * kWidestSpan, kLargest});
  // Past the trained sizes, bandwidths shrink as n^(-1/5), but not so as to open gaps between
  // neighbours.
  const double shrinkage = std::pow(thinning, 0.2);
  std::vector<double> of_site(sites.size());
  for (size_t site = 0, p = 0; site < sites.size(); ++site) {
    if (p + 1 < ratios.size() && features.probes[p + 1] == site) ++p;
    const double h = std::max(least, std::min(features.radii[site] * ratios[p], most));
    of_site[site] = std::max(h * shrinkage, std::min(h, sites.nearest_gap(site)));
  }
  for (size_t row = 0; row < sample.size(); ++row) out[row] = of_site[sites.of_row[row]];
}

}  // namespace parzen
