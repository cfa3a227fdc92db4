#include "parzen/sum/direct.hpp"

#include "parzen/sum/costs.hpp"
#include "parzen/support/parallel.hpp"

namespace parzen {

template <class Sum, class Request>
void Direct::sum_all(const Request& request, const Points& queries, size_t begin,
                     size_t end) const {
  if (begin == end) return;
  const Points& points = sources_.points;
  const size_t n = points.size(), groups = ceil_div(end - begin, Sum::kQueries);
  const double nanoseconds = costs::pair(space_.mixture) * double(n) * double(end - begin);
  const auto fresh = [&](size_t count) {
    Buffer<Sum> sums;
    sums.reserve(count);
    while (sums.size() < count) sums.emplace_back(space_, request, sources_.dot_products);
    return sums;
  };
  // Groups first .. first + count share each stretch of sources while it is in the nearest cache.
  const size_t stretch = round_up(2048 / (points.dim() + 1) + 1, kSteps * Sum::kSourcesPerStep);
  const auto run = [&](Sum* sums, size_t first, size_t count, size_t from, size_t to) {
    for (size_t g = 0; g < count; ++g) {
      const size_t at = begin + (first + g) * Sum::kQueries;
      sums[g].start(queries.run(at, std::min(end, at + Sum::kQueries)));
    }
    for (size_t at = from, done = 1; at < to; at += stretch, ++done) {
      const Run sources = points.run(at, std::min(to, at + stretch));
      for (size_t g = 0; g < count; ++g) sums[g].add(sources);
      if (done % 64 == 0) checkpoint();
    }
  };

  // Few queries share out the sources instead.
  const Partition cut(n, 1 << 14, groups < 32 ? 64 : 1);
  if (cut.parts() > 1) {
    Buffer<Sum> sums = fresh(cut.parts() * groups);
    parallel_for(cut.parts(), nanoseconds, [&](size_t part) {
      run(&sums[part * groups], 0, groups, cut.begin(part), cut.end(part));
    });
    for (size_t i = groups; i < sums.size(); ++i) sums[i % groups].merge(sums[i]);
    for (size_t g = 0; g < groups; ++g) sums[g].finish();
    return;
  }
  const size_t together = n > stretch ? std::clamp<size_t>(groups / 32, 1, 8) : 1;
  const size_t per_task = round_up(ceil_div(4096, n), together);
  parallel_workers(ceil_div(groups, per_task), nanoseconds, [&](TaskQueue& tasks) {
    Buffer<Sum> sums = fresh(together);
    for (size_t task; tasks.next(task);) {
      const size_t last = std::min(groups, (task + 1) * per_task);
      for (size_t first = task * per_task; first < last; first += together) {
        const size_t count = std::min(together, last - first);
        run(sums.data(), first, count, 0, n);
        for (size_t g = 0; g < count; ++g) sums[g].finish();
      }
    }
  });
}

template <class Request>
void Direct::evaluate(const Request& request) const {
  const Points queries = space_.place_queries(request);
  // Queries that would leave a packet mostly empty go one at a time.
  const size_t m = queries.size(), left_over = m % Packet::kQueries;
  const bool singly = left_over * (sources_.points.size() + 200) <
                      (sources_.points.size() + 12) * Packet::kQueries * 3 / 4;
  const size_t in_packets = singly ? m - left_over : m;
  sum_all<SumFor<Request, Packet>>(request, queries, 0, in_packets);
  sum_all<SumFor<Request, Single>>(request, queries, in_packets, m);
}

template void Direct::evaluate(const DensityRequest&) const;
template void Direct::evaluate(const MassRequest&) const;

}  // namespace parzen
